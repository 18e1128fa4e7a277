package d2o.ruby.fiber;

import static d2o.ruby.fiber.ScriptMemory.ACCOUNTS;
import static d2o.ruby.fiber.ScriptMemory.BODIES;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.os.Heap;
import d2o.ruby.errors.RubyErrors;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** What d2o has handed to one request and its tasks, or keeps for them, as counted against {@link ScriptMemory}. */
public final class MemoryAccount implements Body.Meter {
    private static final Duration WAIT_FOR_ROOM = Duration.ofSeconds(2);
    private static final Duration RETRY_INTERVAL = Duration.ofMillis(20);

    /** A script that reads in parts has the heap looked at after each so many bytes. */
    private static final int PARTS_PER_CHECK_BYTES = 256 * 1024;

    /** Several loops may parse this much at once without asking each other. */
    private static final long MINOR_PARSE_BYTES = ScriptMemory.MAX_PARSE_BYTES / 8;

    private static final long MODEST_BYTES = ScriptMemory.MAX_PARSE_BYTES / 32;

    /** A value that waits for room is on the heap already, so only this much may wait. */
    private static final long MAX_WAITING_VALUE_BYTES = ScriptMemory.MAX_PARSE_BYTES / 4;

    private static final AtomicLong WAITING_VALUE_BYTES = new AtomicLong();

    /** For threads, whose bodies count until they are collected. */
    private static final MemoryAccount OF_NO_JOB = new MemoryAccount(null, Set.of());

    private final @Nullable Job request;
    private final Set<Job> jobs;
    private final AtomicLong heldByPath;
    private final AtomicLong held = new AtomicLong();
    private final AtomicLong handedInParts = new AtomicLong();
    private final AtomicLong handedAsValues = new AtomicLong();
    private final Set<Reservation> reservations = ConcurrentHashMap.newKeySet();
    private volatile long heapWithoutParts = -1;
    private volatile long parseBytes;
    private volatile @Nullable PooledFiber parser;
    private volatile boolean evicted;
    private volatile boolean closed;

    /** Confined to the loop. */
    private long buffered;

    /** @param jobs those of the request that have not finished, at any time */
    MemoryAccount(@Nullable Job request, Set<Job> jobs) {
        this.request = request;
        this.jobs = jobs;
        this.heldByPath = ScriptMemory.heldBy(request == null ? null : request.exchange());
        ACCOUNTS.add(this);
    }

    public static MemoryAccount of(ThreadContext context) {
        Job job = Job.current(context);
        return job == null ? OF_NO_JOB : job.pendingCalls().memory();
    }

    public Reservation newReservation() {
        Reservation reservation = new Reservation();
        reservations.add(reservation);
        return reservation;
    }

    /** Counts a copy that d2o keeps for the script, for as long as that is in use. */
    public static void charge(ThreadContext context, byte[] bytes, String what) {
        if (bytes.length <= ScriptMemory.FREE_BYTES) return;
        Reservation reservation = of(context).newReservation();
        reservation.keepWhileInUse(bytes);
        reservation.growTo(context, bytes.length, what);
    }

    /** Counts a fetched body that the script has not read yet. Past the limit, the request is ended. */
    @Override
    public void hold(long change) {
        if (closed || change == 0) return;
        buffered += change;
        held.addAndGet(change);
        if (!BODIES.take(heldByPath, change) && change > 0 && buffered > ScriptMemory.FREE_BYTES) {
            evict("no room for a fetched body: " + sharedLimit());
        }
    }

    /** Raises {@code H2O::Overloaded} unless the heap can take what the script is about to build. */
    public void awaitRoomToParse(ThreadContext context, long cost, String what) {
        awaitRoom(
                context,
                "no room to parse " + what + ": the heap is nearly full (-Xmx)",
                () -> hasRoomToParse(context, cost));
    }

    /** As {@link #awaitRoomToParse}, where a script expects no wait and so must keep its turn. */
    public void checkRoomToParse(ThreadContext context, long cost, String what) {
        Waits.atomically(context, () -> {
            awaitRoomToParse(context, cost, what);
            return context.nil;
        });
    }

    /**
     * Notes a part of a body. A script that streams keeps none, and may read without end. One that collects the parts
     * makes the heap grow, and is stopped while there is still room for its buffer to double.
     */
    public static void notePart(ThreadContext context, int bytes, long bytesBefore, String what) {
        if ((bytesBefore + bytes) / PARTS_PER_CHECK_BYTES == bytesBefore / PARTS_PER_CHECK_BYTES) return;
        MemoryAccount account = of(context);
        long total = account.handedInParts.addAndGet(Math.max(bytes, PARTS_PER_CHECK_BYTES));
        if (account.heapWithoutParts < 0 && total > ScriptMemory.MAX_BODY_BYTES / 2) {
            // Garbage in this figure would hide as much growth.
            tryForAWhile(context, () -> Heap.isBelowCeiling(Heap.used()) || Heap.collect());
            account.heapWithoutParts = Math.max(0, Heap.used() - total);
        }
        long base = account.heapWithoutParts;
        LongSupplier collected = () -> base < 0 ? total : Math.clamp(Heap.used() - base, 0, total);
        awaitRoom(
                context,
                "no room for more of " + what + ": the heap is nearly full (-Xmx)",
                () -> account.isModest(collected.getAsLong()) || Heap.hasRoomFor(() -> 2 * collected.getAsLong()));
    }

    /** Notes a value from the store or Redis. Raises {@code H2O::Overloaded} unless the heap can take a copy of it. */
    public static void noteValue(ThreadContext context, long bytes, String what) {
        if (bytes <= ScriptMemory.FREE_BYTES) return;
        MemoryAccount account = of(context);
        if (!account.isModest(bytes) && !Heap.isBelowCeiling(bytes)) awaitRoomForValue(context, bytes, what);
        account.handedAsValues.addAndGet(bytes);
    }

    private static void awaitRoomForValue(ThreadContext context, long bytes, String what) {
        BooleanSupplier hasRoom = () -> Heap.hasRoomFor(() -> bytes);
        boolean mayWait = WAITING_VALUE_BYTES.getAndAdd(bytes) < MAX_WAITING_VALUE_BYTES;
        try {
            if (mayWait ? tryForAWhile(context, hasRoom) : hasRoom.getAsBoolean()) return;
        } finally {
            WAITING_VALUE_BYTES.addAndGet(-bytes);
        }
        throw RubyErrors.overloaded(context, "no room for " + what + ": the heap is nearly full (-Xmx)");
    }

    /** For choosing whom to end. Parts and values count only so far, as a stream has let go of most. */
    long size() {
        long handed = handedInParts.get() + handedAsValues.get();
        return evicted ? 0 : held.get() + Math.min(handed, ScriptMemory.MAX_BODY_BYTES / 8);
    }

    /** Whether so much is too little to blame for a full heap. A busy handler's requests add up. */
    boolean isModest(long bytes) {
        return bytes
                <= (request != null && ScriptMemory.isBusy(request.quota()) ? ScriptMemory.FREE_BYTES : MODEST_BYTES);
    }

    public boolean isForRequest() {
        return request != null && request.exchange() != null;
    }

    /** Answers with a 503, and cancels the request's jobs. Safe on any loop. */
    void evict(String reason) {
        if (request == null || evicted || !isForRequest()) return;
        evicted = true;
        request.fail(Failure.overloaded(reason));
        request.post(() -> jobs.forEach(job -> job.cancel(true)));
    }

    /** Called on the loop, when the request and its tasks have finished. */
    void close() {
        closed = true;
        ACCOUNTS.remove(this);
        BODIES.giveBack(heldByPath, buffered);
        reservations.forEach(Reservation::release);
    }

    private boolean hasRoomToParse(ThreadContext context, long cost) {
        if (isModest(cost)) return true;
        PooledFiber fiber = PooledFiber.current(context);
        parser = fiber;
        parseBytes = cost;
        return Heap.hasRoomFor(() -> cost < MINOR_PARSE_BYTES || fiber == null ? cost : beingParsed());
    }

    /** What the Fibers that are computing right now may be building. */
    private static long beingParsed() {
        return ACCOUNTS.stream()
                .mapToLong(account -> {
                    PooledFiber fiber = account.parser;
                    return fiber != null && !fiber.isInWait() ? account.parseBytes : 0;
                })
                .sum();
    }

    /** Room often comes free in a moment, as when several uploads end together. */
    private static void awaitRoom(ThreadContext context, String refusal, BooleanSupplier attempt) {
        if (!tryForAWhile(context, attempt)) throw RubyErrors.overloaded(context, refusal);
    }

    static boolean tryForAWhile(ThreadContext context, BooleanSupplier attempt) {
        long deadline = System.nanoTime() + WAIT_FOR_ROOM.toNanos();
        while (!attempt.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) return false;
            Waits.sleep(context, RETRY_INTERVAL);
        }
        return true;
    }

    private static String sharedLimit() {
        return "the bodies that scripts hold share " + ScriptMemory.inMebibytes(BODIES.size()) + ", a quarter of -Xmx";
    }

    /** The room for one body. */
    public final class Reservation {
        private final AtomicLong bytes = new AtomicLong();

        /** It is notified only while it is reachable itself. */
        @SuppressWarnings("UnusedVariable")
        private @Nullable Reference<byte[]> content;

        /** Waits briefly for room, and then raises {@code H2O::Overloaded}. */
        public void growTo(ThreadContext context, long total, String what) {
            long more = total - bytes.get();
            awaitRoom(context, "no room to read " + what + " whole: " + sharedLimit(), () -> tryTake(more));
            bytes.addAndGet(more);
            held.addAndGet(more);
        }

        /** A stream or a task may fetch for days, so a body stops counting once it is garbage. */
        public void keepWhileInUse(byte[] body) {
            content = new Content(body, this);
        }

        public void release() {
            long taken = bytes.getAndSet(0);
            held.addAndGet(-taken);
            BODIES.giveBack(heldByPath, taken);
            reservations.remove(this);
        }

        private boolean tryTake(long more) {
            for (Object gone; (gone = ScriptMemory.COLLECTED.poll()) != null; ) ((Content) gone).reservation.release();
            if (BODIES.tryTake(heldByPath, more)) return true;
            Heap.collect();
            return false;
        }
    }

    private static final class Content extends WeakReference<byte[]> {
        final Reservation reservation;

        Content(byte[] body, Reservation reservation) {
            super(body, ScriptMemory.COLLECTED);
            this.reservation = reservation;
        }
    }
}
