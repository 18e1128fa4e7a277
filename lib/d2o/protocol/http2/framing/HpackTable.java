package d2o.protocol.http2.framing;

import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.util.AsciiString;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The fields that the client remembers, and their indexes (RFC 7541, 2.3). A field is looked up just as the handler gave
 * it, so a repeat is neither converted nor hashed again. One that is spelt in two ways merely gets two entries.
 */
final class HpackTable {
    private static final int STATIC_ENTRIES = 61;
    private static final Map<AsciiString, Integer> STATIC_NAMES = staticNames();
    private static final int ENTRY_OVERHEAD = 32;
    private static final int BUCKETS = 64;

    private final @Nullable Entry[] buckets = new Entry[BUCKETS];
    private final Deque<Entry> newestFirst = new ArrayDeque<>(0);

    /** The hashes of the latest fields that found no room. */
    private int @Nullable [] turnedAway;

    private int capacity;
    private int bytes;

    /** How many entries were ever added. Only differences are used, so it may overflow. */
    private int added;

    HpackTable(int capacity) {
        this.capacity = capacity;
    }

    int capacity() {
        return capacity;
    }

    void setCapacity(int capacity) {
        this.capacity = capacity;
        evict();
    }

    /** 0 if there is no such entry. */
    @SuppressWarnings("UndefinedEquals") // Text of two classes is never equal, which costs only an entry.
    int indexOf(CharSequence name, CharSequence value) {
        int hash = hash(name, value);
        for (Entry entry = buckets[bucket(hash)]; entry != null; entry = entry.next) {
            if (entry.hash == hash && entry.value.equals(value) && entry.name.equals(name)) return indexOf(entry);
        }
        return 0;
    }

    /** 0 if the static table lacks this name. */
    static int indexOfName(AsciiString lowerName) {
        return STATIC_NAMES.getOrDefault(lowerName, 0);
    }

    /**
     * Adds a field if it is worth the room, and says whether it did. Once the table is full a field has to come twice,
     * so that values such as request ids do not push out those that repeat.
     */
    boolean offer(CharSequence name, CharSequence value) {
        int size = name.length() + value.length() + ENTRY_OVERHEAD;
        if (size > capacity * 3 / 4) return false;
        int hash = hash(name, value);
        if (bytes + size > capacity && isFirstSight(hash)) return false;
        Entry entry = new Entry(compact(name), compact(value), hash, size, added++, buckets[bucket(hash)]);
        buckets[bucket(hash)] = entry;
        newestFirst.addFirst(entry);
        bytes += size;
        evict();
        return true;
    }

    private boolean isFirstSight(int hash) {
        if (turnedAway == null) turnedAway = new int[BUCKETS];
        boolean first = turnedAway[bucket(hash)] != hash;
        turnedAway[bucket(hash)] = hash;
        return first;
    }

    private int indexOf(Entry entry) {
        return STATIC_ENTRIES + (added - entry.number);
    }

    private void evict() {
        while (bytes > capacity) {
            Entry oldest = newestFirst.removeLast();
            bytes -= oldest.size;
            dropLastOf(bucket(oldest.hash));
        }
    }

    /** A bucket's entries are in order of age too. */
    private void dropLastOf(int bucket) {
        Entry beforeLast = null;
        for (Entry entry = buckets[bucket]; entry != null && entry.next != null; entry = entry.next) beforeLast = entry;
        if (beforeLast == null) buckets[bucket] = null;
        else beforeLast.next = null;
    }

    /** A part of a larger array would keep all of that in memory. */
    private static CharSequence compact(CharSequence text) {
        return text instanceof AsciiString part && !part.isEntireArrayUsed()
                ? new AsciiString(part.toByteArray(), false)
                : text;
    }

    private static int hash(CharSequence name, CharSequence value) {
        return 31 * name.hashCode() + value.hashCode();
    }

    private static int bucket(int hash) {
        return (hash ^ (hash >>> 16)) & (BUCKETS - 1);
    }

    /** Netty has the static table, and shows it to whoever decodes its indexes. */
    private static Map<AsciiString, Integer> staticNames() {
        Map<AsciiString, Integer> names = new HashMap<>();
        var decoder = new DefaultHttp2HeadersDecoder(false, false);
        try {
            for (int index = 1; index <= STATIC_ENTRIES; index++) {
                var block = Unpooled.wrappedBuffer(new byte[] {(byte) (0x80 | index)});
                for (var field : decoder.decodeHeaders(1, block))
                    names.putIfAbsent(AsciiString.of(field.getKey()), index);
            }
        } catch (Http2Exception e) {
            throw new AssertionError("the static table is always there", e);
        }
        return names;
    }

    private static final class Entry {
        final CharSequence name;
        final CharSequence value;
        final int hash;
        final int size;
        final int number;

        @Nullable
        Entry next;

        Entry(CharSequence name, CharSequence value, int hash, int size, int number, @Nullable Entry next) {
            this.name = name;
            this.value = value;
            this.hash = hash;
            this.size = size;
            this.number = number;
            this.next = next;
        }
    }
}
