package d2o.store;

/** What a {@code MemoryBackend} keeps under a key. Entries are compared by identity. */
final class StoreEntry {
    /** Roughly what an entry takes beside its text: two Strings, the nodes that lead to it, and this object. */
    private static final int OVERHEAD_BYTES = 192;

    /** Decides what may be evicted for what. */
    enum Kind {
        FETCHED,
        SET,
        /** Written by {@code add} or {@code incr}. */
        PINNED
    }

    final String key;
    final String value;
    final long expiresAt;
    final Kind kind;

    // On the clock of the EvictionOrder.
    volatile long usedAt;
    volatile long queuedAt;

    StoreEntry(String key, String value, long expiresAt, Kind kind) {
        this.key = key;
        this.value = value;
        this.expiresAt = expiresAt;
        this.kind = kind;
    }

    int bytes() {
        return OVERHEAD_BYTES + key.length() + value.length();
    }
}
