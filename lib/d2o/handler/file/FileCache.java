package d2o.handler.file;

import d2o.loop.Loop;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.LinkedHashMap;

/** The files that one loop has open. The least recently used go first. */
final class FileCache {
    private static final long MAX_WEIGHT = 16 << 20;
    private static final long ENTRY_WEIGHT = 1024;

    /** Allows 128 descriptors. */
    private static final long DESCRIPTOR_WEIGHT = MAX_WEIGHT / 128;

    /** An open descriptor keeps a deleted file's blocks from being freed, so nothing stays for long. */
    private static final Duration LIFETIME = Duration.ofSeconds(10);

    private record Entry(FileStatus status, Future<OpenFile> file) {
        long weight() {
            return OpenFile.isSmall(status.size()) ? ENTRY_WEIGHT + status.size() : DESCRIPTOR_WEIGHT;
        }
    }

    private final Loop loop;
    private final LinkedHashMap<String, Entry> entries = new LinkedHashMap<>(16, 0.75f, true);
    private long weight;
    private boolean expiring;

    FileCache(Loop loop) {
        this.loop = loop;
    }

    /**
     * The file that {@code status} describes, opened off the loop unless it is at hand. The caller borrows it: at once
     * if the future is done, or else in a listener that it adds at once.
     */
    Future<OpenFile> open(String name, FileStatus status) {
        Entry known = entries.get(name);
        if (known != null && known.status().equals(status) && known.file().cause() == null) return known.file();
        Entry entry = new Entry(status, loop.offload(() -> OpenFile.open(name, status, loop.allocator())));
        weight += entry.weight();
        entries.put(name, entry);
        if (known != null) release(known);
        shrinkTo(MAX_WEIGHT);
        expireLater();
        return entry.file();
    }

    void clear() {
        shrinkTo(0);
    }

    private void expireLater() {
        if (expiring) return;
        expiring = true;
        loop.schedule(LIFETIME, () -> {
            expiring = false;
            clear();
        });
    }

    private void shrinkTo(long limit) {
        while (weight > limit) release(entries.pollFirstEntry().getValue());
    }

    private void release(Entry entry) {
        weight -= entry.weight();
        // Listeners run in order, so the requests that still wait for this file get it first.
        entry.file().addListener(opened -> {
            if (opened.isSuccess()) entry.file().getNow().release();
        });
    }
}
