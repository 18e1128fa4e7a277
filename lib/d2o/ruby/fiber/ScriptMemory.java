package d2o.ruby.fiber;

import d2o.core.Exchange;
import d2o.loop.SharedLimit;
import d2o.os.Heap;
import d2o.ruby.errors.RubyErrors;
import java.lang.ref.ReferenceQueue;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * Keeps scripts from filling the heap with what their peers send. Like the heap, it is one for the whole JVM. Bodies are
 * counted in a {@link MemoryAccount}. What scripts build cannot be counted, so the heap itself is watched as well.
 */
public final class ScriptMemory {
    /** A body up to this size is neither counted nor refused, and costs no look at what the loops share. */
    public static final int FREE_BYTES = 16 * 1024;

    static final SharedLimit BODIES = new SharedLimit(Runtime.getRuntime().maxMemory() / 4);

    /** Growing a buffer takes twice as much for a moment, and scripts make copies. */
    public static final long MAX_BODY_BYTES = Math.min(BODIES.size() / 3, 1 << 30);

    public static final long MAX_PARSE_BYTES = BODIES.size();

    static final Set<MemoryAccount> ACCOUNTS = ConcurrentHashMap.newKeySet();
    static final ReferenceQueue<byte[]> COLLECTED = new ReferenceQueue<>();

    /** A handler with fewer requests under way is not what fills the heap, and goes on being served. */
    private static final int FEW_REQUESTS = 8;

    /** Requests that wait for room take some themselves. */
    private static final int MAX_WAITING = 64;

    private static final AtomicInteger WAITING = new AtomicInteger();
    private static final long SAMPLE_NANOS = Duration.ofMillis(1).toNanos();
    private static final Map<String, AtomicLong> HELD_BY_PATH = new ConcurrentHashMap<>();

    private static volatile long sampledAt = System.nanoTime();
    private static volatile boolean heapIsShort;

    private ScriptMemory() {}

    /** Called before a request's script. Raises {@code H2O::Overloaded} if the heap is short and stays so. */
    public static void admit(ThreadContext context, Job request) {
        if (!isBusy(request.quota()) || hasRoom()) return;
        try {
            if (WAITING.incrementAndGet() > MAX_WAITING
                    || !MemoryAccount.tryForAWhile(context, ScriptMemory::hasRoom)) {
                throw RubyErrors.overloaded(
                        context, "the heap is nearly full (-Xmx), so busy handlers get no new requests");
            }
        } finally {
            WAITING.decrementAndGet();
        }
    }

    public static String inMebibytes(long bytes) {
        return "%d MiB".formatted(bytes >> 20);
    }

    public static String tooMuchToParse(long cost) {
        return "parsing it could take %s, and the limit is %s"
                .formatted(inMebibytes(cost), inMebibytes(MAX_PARSE_BYTES));
    }

    static boolean isBusy(HandlerQuota handler) {
        return handler.running.get() >= FEW_REQUESTS;
    }

    /** What the requests of one path hold, on all loops. */
    static AtomicLong heldBy(@Nullable Exchange exchange) {
        String path = exchange == null
                ? ""
                : exchange.host().name() + exchange.route().key();
        return HELD_BY_PATH.computeIfAbsent(path, _ -> new AtomicLong());
    }

    /** Old garbage looks like use. That may delay a request until the next collection, but never ends one. */
    private static boolean hasRoom() {
        long now = System.nanoTime();
        if (now - sampledAt < SAMPLE_NANOS) return !heapIsShort;
        sampledAt = now;
        boolean collected = !Heap.isBelowCeiling(0) && Heap.collect();
        heapIsShort = !Heap.isBelowCeiling(0);
        if (heapIsShort && collected) endLargestHolders();
        return !heapIsShort;
    }

    /** Ends a quarter of them, which the next collection may or may not find to have been enough. */
    private static void endLargestHolders() {
        List<Map.Entry<MemoryAccount, Long>> holders = ACCOUNTS.stream()
                .map(account -> Map.entry(account, account.size()))
                .filter(holder ->
                        holder.getKey().isForRequest() && !holder.getKey().isModest(holder.getValue()))
                .sorted(Map.Entry.<MemoryAccount, Long>comparingByValue().reversed())
                .toList();
        for (var holder : holders.subList(0, Math.ceilDiv(holders.size(), 4))) {
            holder.getKey().evict("the heap is nearly full (-Xmx), and this request is among those that hold the most");
        }
    }
}
