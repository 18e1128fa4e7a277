package d2o.ruby.rack;

import d2o.core.Fetcher;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.http.Pump;
import d2o.http.Request;
import d2o.http.Response;
import d2o.loop.Loop;
import d2o.ruby.body.FiberBodyReader;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.PendingCalls;
import d2o.ruby.fiber.Waits;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * The loop's side of a response that a script has asked for. It owns the body until the script reads or relays it.
 * Scripts often never do, so an unwanted body is detached: a small one is kept on the heap, which frees its connection,
 * and a large one is dropped.
 */
public final class FetchedResponse implements Fetcher.Listener, PendingCalls.PendingCall {
    private static final int KEPT_BYTES = 256 * 1024;
    private static final int MAX_COPIED_BYTES = 16 * 1024;
    private static final Duration UNREAD_TIMEOUT = Duration.ofSeconds(60);

    final Loop loop;

    /** The status and headers. Of the body, only its length may be looked at. */
    final CompletableFuture<Response> head = new CompletableFuture<>();

    /** A small body that came with its head, which a Fiber may then read without a wait. */
    private volatile byte @Nullable [] smallBody;

    private final @Nullable Job owner;
    private final @Nullable PendingCalls pendingCalls;
    private final boolean headRequest;
    private Fetcher.Call call = Fetcher.Call.DONE;
    private @Nullable Body body;
    private @Nullable FiberBodyReader reader;
    private @Nullable Future<?> timer;
    private boolean answered;
    private boolean unwanted;
    private boolean detached;

    /** Called on the Fiber. */
    public FetchedResponse(Loop loop, @Nullable Job owner, boolean headRequest) {
        this.loop = loop;
        this.owner = owner;
        this.pendingCalls = owner == null ? null : owner.pendingCalls();
        this.headRequest = headRequest;
    }

    /** Takes ownership of the request's body. */
    public void start(Fetcher fetcher, Request request) {
        call = fetcher.fetch(loop, request, this);
        if (pendingCalls != null && (!isSettled() || (body != null && !detached))) pendingCalls.add(this);
    }

    @Override
    public void onFailure(Failure failure) {
        onResponse(PendingRequest.failed(failure.summary()));
    }

    @Override
    public void onResponse(Response response) {
        if (isSettled()) {
            response.body().close(Failure.clientLeft());
            return;
        }
        answered = true;
        body = response.body();
        ByteBuf whole =
                !headRequest && body.length() > 0 && body.length() <= MAX_COPIED_BYTES ? body.takeWhole() : null;
        if (whole != null) copySmallBody(whole);
        else if (unwanted) detach();
        else keepForScript(body);
        Response bare = response.withBody(Body.omitted(response.body().length()));
        // The input at hand may hold the other responses too, and the Fiber then wakes once for all.
        if (pendingCalls != null && pendingCalls.hasOtherThan(this))
            loop.deferred().add(() -> head.complete(bare));
        else head.complete(bare);
    }

    /** Waits for {@link #head}, on the Fiber. */
    public Response awaitHead(ThreadContext context, String what) {
        return Waits.awaitForClient(context, head, what);
    }

    /** Gives the body to a response on {@code target}. */
    public Body take(Loop target, boolean forHead) {
        if (!target.equals(loop)) return broken("it belongs to another request's event loop");
        Body taken = claim();
        done();
        if (!headRequest || forHead) return taken;
        taken.close(null);
        return Body.EMPTY;
    }

    /** Called on the Fiber, which owns the result. Null if the body has to be read. */
    byte @Nullable [] takeSmallBody() {
        byte[] bytes = smallBody;
        smallBody = null;
        return bytes;
    }

    /** A reader for a script. Call {@link #discard} when it has finished. */
    public FiberBodyReader reader(String what) {
        FiberBodyReader created = new FiberBodyReader(loop, what, () -> headRequest ? Body.EMPTY : claim());
        reader = created;
        return created;
    }

    /** Ends the request, or closes its body. */
    public void discard() {
        if (head.completeExceptionally(Failure.clientLeft())) call.cancel();
        close(null);
    }

    /** Stops the request, whose response is then {@code instead}, or else its body. */
    void cancel(Response instead) {
        if (isSettled()) {
            close(Failure.internal("it was cancelled"));
            return;
        }
        onResponse(instead);
        call.cancel();
    }

    @Override
    public void cancelIfFor(Job job) {
        if (!job.equals(owner)) return;
        Failure cause = Failure.clientLeft();
        if (head.completeExceptionally(cause)) call.cancel();
        close(cause);
    }

    @Override
    public void detach() {
        unwanted = true;
        if (body == null || detached || reader != null) return;
        detached = true;
        done();
        body = new HeapCopy(body).kept;
    }

    /** Whether there has been a response, or the request was given up. */
    private boolean isSettled() {
        return answered || head.isDone();
    }

    private void keepForScript(Body unread) {
        timer = loop.schedule(UNREAD_TIMEOUT, this::detach);
        if (pendingCalls != null && unread.length() != 0) unread.reportTo(pendingCalls.memory());
    }

    private void copySmallBody(ByteBuf whole) {
        byte[] bytes = ByteBufUtil.getBytes(whole);
        whole.release();
        claim().close(null);
        body = Body.of(bytes);
        smallBody = bytes;
        detached = true;
        done();
    }

    private Body claim() {
        Body claimed = body;
        body = null;
        if (timer != null) timer.cancel(false);
        return claimed == null ? broken("it was cancelled") : claimed;
    }

    private void close(@Nullable Throwable cause) {
        smallBody = null;
        if (reader != null) reader.close(cause);
        if (body != null) claim().close(cause);
        done();
    }

    private void done() {
        if (timer != null) timer.cancel(false);
        if (pendingCalls != null) pendingCalls.remove(this);
    }

    private static Body broken(String reason) {
        Pipe pipe = new Pipe(Body.UNKNOWN_LENGTH, Pipe.Source.NONE);
        pipe.fail(Failure.internal("a fetched body cannot be read: " + reason));
        return pipe;
    }

    /** Moves a body to the heap, where the garbage collector can deal with it. */
    private final class HeapCopy implements Pump.Sink {
        final Pipe kept;
        private final Pump pump;
        private final Future<?> deadline;

        HeapCopy(Body source) {
            kept = new Pipe(headRequest ? 0 : source.length(), Pipe.Source.NONE);
            pump = new Pump(source, this);
            deadline = loop.schedule(UNREAD_TIMEOUT, this::drop);
            if (pendingCalls != null) kept.reportTo(pendingCalls.memory());
            if (kept.length() > KEPT_BYTES) drop();
            else pump.run();
        }

        @Override
        public void onChunk(ByteBuf chunk) {
            kept.write(Unpooled.wrappedBuffer(ByteBufUtil.getBytes(chunk)));
            chunk.release();
            if (kept.queuedBytes() > KEPT_BYTES) drop();
        }

        @Override
        public void onEnd(@Nullable Headers trailers) {
            deadline.cancel(false);
            kept.end(trailers);
        }

        @Override
        public void onError(Throwable cause) {
            deadline.cancel(false);
            kept.fail(cause);
        }

        private void drop() {
            pump.stop(Failure.clientLeft());
            onError(Failure.internal("it was dropped, as the request that fetched it did not read it"));
        }
    }
}
