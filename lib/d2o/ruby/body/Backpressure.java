package d2o.ruby.body;

import static org.jruby.api.Convert.asBoolean;

import d2o.protocol.wire.SendQueue;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.Waits;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/**
 * Decides who waits when the client of one stream or WebSocket lags.
 *
 * <p>A writer that serves this client alone waits for it. A <em>broadcaster</em> never does, or one client would hold
 * up all the others: what it writes is kept, and the client is dropped if that overfills its {@link SendQueue}. A broadcaster is
 * a Fiber that has written to another request's client, or a thread that has written to two clients at a time.
 */
public final class Backpressure {
    /** After so much, a broadcaster lets the loop send it, and count what is left towards {@code max-client-memory}. */
    private static final int BURST_BYTES = 1 << 20;

    private static final String KEY = "d2o.writer";

    /** What is known of the Fiber or thread that writes. Confined to that. */
    private static final class Writer {
        /** Weak, as a pooled Fiber outlives its job. */
        final WeakReference<@Nullable Job> job;

        WeakReference<@Nullable Backpressure> last = new WeakReference<>(null);
        boolean broadcasts;
        long unconfirmed;
        boolean postpones;

        @Nullable
        BooleanSupplier postponed;

        Writer(@Nullable Job job) {
            this.job = new WeakReference<>(job);
        }

        static Writer of(ThreadContext context) {
            Job job = Job.current(context);
            if (context.getThread().getInternalVariable(KEY) instanceof Writer known && known.job.refersTo(job))
                return known;
            Writer writer = new Writer(job);
            context.getThread().setInternalVariable(KEY, writer);
            return writer;
        }
    }

    private final Job owner;
    private final BooleanSupplier isOpen;

    /** @param owner the job of the client's request */
    public Backpressure(Job owner, BooleanSupplier isOpen) {
        this.owner = owner;
        this.isOpen = isOpen;
    }

    /** Whether the caller, who is about to write here, is a broadcaster. */
    public boolean isBroadcast(ThreadContext context) {
        Writer writer = Writer.of(context);
        if (writer.broadcasts || writer.last.refersTo(this)) return writer.broadcasts;
        Job job = Job.current(context);
        Backpressure last = writer.last.get();
        writer.last = new WeakReference<>(this);
        writer.broadcasts = job == null
                ? last != null && last.isOpen.getAsBoolean()
                : !Objects.equals(job.exchange(), owner.exchange());
        return writer.broadcasts;
    }

    /**
     * Waits if the caller should, having written {@code bytes}.
     *
     * @param awaitClient waits until the client has caught up, and returns false if it has gone
     * @return what {@code awaitClient} did, or true if that was not called
     */
    public boolean afterWriting(ThreadContext context, long bytes, BooleanSupplier awaitClient) {
        Writer writer = Writer.of(context);
        writer.unconfirmed += bytes;
        if (writer.unconfirmed < (writer.broadcasts ? BURST_BYTES : SendQueue.WINDOW_BYTES)) return true;
        writer.unconfirmed = 0;
        BooleanSupplier wait = writer.broadcasts ? () -> awaitLoop(context) : awaitClient;
        if (!writer.postpones) return wait.getAsBoolean();
        writer.postponed = wait;
        return true;
    }

    /** Runs {@code writing}, and waits only after it: it holds a lock that broadcasters need too. */
    private static <T> T waitingAfter(ThreadContext context, Supplier<T> writing) {
        Writer writer = Writer.of(context);
        if (writer.postpones) return writing.get();
        T result;
        BooleanSupplier wait;
        writer.postpones = true;
        try {
            result = writing.get();
        } finally {
            writer.postpones = false;
            wait = writer.postponed;
            writer.postponed = null;
        }
        if (wait != null && !wait.getAsBoolean()) throw Waits.clientLeft(context);
        return result;
    }

    private boolean awaitLoop(ThreadContext context) {
        CompletableFuture<Boolean> sent = new CompletableFuture<>();
        owner.post(() -> owner.loop().schedule(Duration.ZERO, () -> sent.complete(true)));
        return Waits.await(context, sent, "a broadcast to be sent");
    }

    /** For d2o's own Ruby. JRuby calls them, so they are public. */
    public static final class Methods {
        private Methods() {}

        @JRubyMethod(name = "waiting_after", meta = true)
        public static IRubyObject waitingAfter(ThreadContext context, IRubyObject self, Block block) {
            return Backpressure.waitingAfter(context, () -> block.yieldSpecific(context));
        }

        @JRubyMethod(name = "broadcaster?", meta = true)
        public static IRubyObject isBroadcaster(ThreadContext context, IRubyObject self) {
            return asBoolean(context, Writer.of(context).broadcasts);
        }
    }
}
