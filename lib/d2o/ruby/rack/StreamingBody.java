package d2o.ruby.rack;

import static org.jruby.api.Error.runtimeError;
import static org.jruby.api.Error.typeError;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Pipe;
import d2o.protocol.wire.SendQueue;
import d2o.ruby.body.Backpressure;
import d2o.ruby.body.DeclaredLength;
import d2o.ruby.fiber.Waits;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jruby.RubyString;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/**
 * The body that a Fiber yields its chunks into. Those yielded between two waits leave together, and {@link
 * Backpressure} says who waits while the client lags.
 */
final class StreamingBody implements Pipe.Source {
    /** Roughly what keeping one chunk costs, so that tiny ones are bounded too. */
    private static final int CHUNK_OVERHEAD = 32;

    private final RackCall call;
    private final Queue<byte[]> chunks = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean flushPosted = new AtomicBoolean();
    private final AtomicBoolean broadcastPending = new AtomicBoolean();
    private volatile boolean ended;
    private volatile boolean closed;

    private final Backpressure backpressure;
    private final DeclaredLength declared;

    /** Set by whoever is first: the loop, to send the declared length, or the Fiber, to drop it. */
    private final AtomicBoolean lengthIsFinal = new AtomicBoolean();

    // Confined to the loop.
    private final Pipe pipe;
    private final List<CompletableFuture<Boolean>> writers = new ArrayList<>(1);
    private final SendQueue sendQueue;

    private long flushedBytes;

    StreamingBody(RackCall call, long length) {
        this.call = call;
        this.pipe = new Pipe(length, this);
        this.sendQueue = new SendQueue(pipe, call.exchange());
        this.backpressure = new Backpressure(call, () -> !closed && !ended);
        this.declared = new DeclaredLength(length);
    }

    // On the Fiber.

    /** Responds when the Fiber next waits, by when a short body is whole and can leave with its headers. */
    void open(Consumer<Body> respond) {
        flushPosted.set(true);
        call.answer(
                () -> {
                    if (!lengthIsFinal.compareAndSet(false, true)) pipe.forgetLength();
                    call.streamTo(this);
                    flush();
                    respond.accept(pipe);
                },
                () -> pipe.close(null));
    }

    void write(ThreadContext context, IRubyObject chunk) {
        if (!(chunk instanceof RubyString text)) {
            throw typeError(context, "a body must yield Strings, got " + RackHeaders.typeOf(context, chunk));
        }
        boolean broadcast = backpressure.isBroadcast(context);
        if (closed) throw Waits.clientLeft(context);
        if (text.isEmpty()) return;
        if (declared.provesToCountCharacters(text) && !lengthIsFinal.compareAndSet(false, true)) {
            throw runtimeError(
                    context, "the body is longer than its content-length, which must count bytes: use bytesize");
        }
        chunks.add(declared.sendable(text.getBytes()));
        if (broadcast) broadcastPending.set(true);
        postFlush();
        if (!backpressure.afterWriting(context, text.size() + CHUNK_OVERHEAD, () -> awaitClient(context)))
            throw Waits.clientLeft(context);
    }

    private boolean awaitClient(ThreadContext context) {

        CompletableFuture<Boolean> confirmation = new CompletableFuture<>();
        call.post(() -> {
            writers.add(confirmation);
            if (closed || pipe.hasDemand()) demand();
        });
        return Waits.await(context, confirmation, "the client to read");
    }

    void end() {
        byte[] last = declared.takeWithheld();
        if (last.length > 0) chunks.add(last);
        ended = true;
        postFlush();
    }

    private void postFlush() {
        if (flushPosted.compareAndSet(false, true)) call.post(this::flush);
    }

    // On the loop.

    /** Breaks the stream off. Returns false if nobody is left to notice. */
    boolean abort(Failure failure) {
        if (closed || pipe.isEnded()) return false;
        pipe.fail(failure);
        return true;
    }

    @Override
    public void demand() {
        if (writers.isEmpty()) return;
        List<CompletableFuture<Boolean>> woken = List.copyOf(writers);
        writers.clear();
        woken.forEach(confirmation -> confirmation.complete(!closed));
    }

    @Override
    public void consumed(int bytes) {
        sendQueue.taken();
    }

    @Override
    public void closed(@Nullable Throwable cause) {
        if (isFull()) call.streamFull();
        closed = true;
        if (!isFull() && !ended) call.streamAbandoned();
        demand();
    }

    private void flush() {
        flushPosted.set(false);
        if (broadcastPending.getAndSet(false) && sendQueue.isTooLong()) {
            drop();
            return;
        }
        boolean last = ended;
        List<byte[]> batch = new ArrayList<>();
        for (byte[] chunk; (chunk = chunks.poll()) != null; ) {
            batch.add(chunk);
            flushedBytes += chunk.length;
        }
        if (batch.size() == 1) sendQueue.write(Unpooled.wrappedBuffer(batch.getFirst()));
        else if (!batch.isEmpty()) sendQueue.write(Unpooled.copiedBuffer(batch.toArray(byte[][]::new)));
        if (last || isFull()) pipe.end(null);
    }

    private void drop() {
        chunks.clear();
        sendQueue.dropClient();
    }

    /** A client that has the declared length is done, however long the Fiber still works. */
    private boolean isFull() {
        return pipe.length() >= 0 && flushedBytes >= pipe.length();
    }
}
