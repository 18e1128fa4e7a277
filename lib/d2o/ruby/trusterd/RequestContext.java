package d2o.ruby.trusterd;

import static org.jruby.api.Error.runtimeError;

import d2o.body.Spool;
import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.ruby.body.BodyAccumulator;
import d2o.ruby.body.FiberBodyReader;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.Waits;
import d2o.ruby.isolation.MatchState;
import d2o.ruby.isolation.Matches;
import d2o.ruby.trusterd.config.Callbacks;
import io.netty.buffer.Unpooled;
import org.jruby.RubyProc;
import org.jruby.runtime.ThreadContext;
import org.jruby.util.ByteList;
import org.jspecify.annotations.Nullable;

/** One request as its callbacks see it. It passes between its Fibers and the loop, and only one has it at a time. */
final class RequestContext {
    enum Script {
        NONE,
        OWN,
        SHARED
    }

    final Dispatcher dispatcher;
    final WorkerContext workerContext;
    final Exchange exchange;
    final Request request;
    final CharSequence date;
    final boolean hasGoodPath;
    final String uri;
    Callbacks callbacks;
    long bodyLength;

    // What the callbacks decide.
    int status;
    Headers headersOut = new Headers();
    Script script = Script.NONE;

    @Nullable
    RubyProc content;

    @Nullable
    UpstreamTarget upstream;

    // How far it has come.
    long contentLength;
    boolean isSent;
    boolean isLogging;

    // Confined to the loop.
    boolean isRelayed;
    boolean isConcluded;
    boolean needsLogging = true;

    private final @Nullable Spool spool;
    private byte @Nullable [] body;
    private @Nullable String filename;
    private @Nullable ByteList output;
    private @Nullable Matches matches;

    /** @param path null if it failed the check */
    RequestContext(
            Dispatcher dispatcher,
            WorkerContext workerContext,
            Exchange exchange,
            @Nullable String path,
            @Nullable Spool spool) {
        this.dispatcher = dispatcher;
        this.workerContext = workerContext;
        this.exchange = exchange;
        this.request = exchange.request();
        this.date = exchange.loop().clock().httpDate(System.nanoTime());
        this.hasGoodPath = path != null;
        this.uri = path != null ? path : Uris.decode(request.target().rawPath());
        this.callbacks = workerContext.callbacks;
        this.spool = spool;
    }

    /** The request that the caller works for: in a callback, in a Fiber inside it, or in a task that it started. */
    static @Nullable RequestContext find(ThreadContext context) {
        Job job = Job.current(context);
        if (job instanceof Phases phases) return phases.requestContext;
        Exchange exchange = job == null ? null : job.exchange();
        return exchange == null ? null : exchange.attachment(RequestContext.class);
    }

    static RequestContext of(ThreadContext context) {
        RequestContext requestContext = find(context);
        if (requestContext == null) {
            throw runtimeError(context, "there is no request here: only a callback, its Fibers and its tasks have one");
        }
        return requestContext;
    }

    /** Lets a later phase, which may have another Fiber, see the {@code $~} of the earlier ones. */
    void keepMatches(ThreadContext context) {
        MatchState state = MatchState.of(context);
        if (matches == null) matches = state.current();
        else state.use(matches);
    }

    String filename() {
        if (filename == null) filename = hasGoodPath ? dispatcher.options.documentRoot() + uri : "";
        return filename;
    }

    void setFilename(String filename) {
        this.filename = filename;
    }

    /** Null if the request has none. */
    byte @Nullable [] body(ThreadContext context) {
        if (spool == null || bodyLength == 0) return null;
        if (body == null) body = Waits.atomically(context, () -> read(context, spool));
        return body;
    }

    ByteList output() {
        if (output == null) output = new ByteList(64);
        return output;
    }

    Body takeOutput() {
        ByteList bytes = output;
        output = null;
        return bytes == null ? Body.EMPTY : Body.of(Unpooled.wrappedBuffer(bytes.unsafeBytes(), 0, bytes.length()));
    }

    private byte[] read(ThreadContext context, Spool kept) {
        FiberBodyReader reader = new FiberBodyReader(exchange.loop(), "the request body", () -> kept.from(0));
        try (var whole = new BodyAccumulator(context, BodyAccumulator.Origin.CLIENT, "the request body")) {
            whole.expect(bodyLength);
            for (byte[] chunk; (chunk = reader.next(context)) != null; ) whole.add(chunk, 0, chunk.length);
            return whole.finish();
        }
    }
}
