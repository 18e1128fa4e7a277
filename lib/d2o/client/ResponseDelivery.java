package d2o.client;

import d2o.core.Fetcher.Listener;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.http.Response;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** Gives a call's listener its one outcome, and fills the body of that response, or the incoming half of a tunnel. */
final class ResponseDelivery {
    private static final int MAX_INFORMATIONAL = 32;

    private final Listener listener;
    private final Pipe.Source source;
    private @Nullable Pipe content;

    /** Held back until the input at hand is used up, so that a short body is whole when the listener sees it. */
    private @Nullable Response pending;

    private long contentBytes;
    private int informational;
    private boolean concluded;

    ResponseDelivery(Listener listener, Pipe.Source source) {
        this.listener = listener;
        this.source = source;
    }

    /** Returns false for one too many, which is dropped. */
    boolean countInformational() {
        return ++informational <= MAX_INFORMATIONAL;
    }

    boolean hasHadInformational() {
        return informational > 0;
    }

    /** Whether the listener has had its outcome, or wants none. */
    boolean isConcluded() {
        return concluded;
    }

    void beginWithout(int status, Headers headers, Body absent) {
        pending = new Response(status, headers, absent);
    }

    void begin(int status, Headers headers, long length) {
        content = new Pipe(length, source);
        pending = new Response(status, headers, content);
    }

    boolean hasContent() {
        return content != null;
    }

    /** Whether it is the body's reader, and not the backend, that is being waited for. */
    boolean waitsForReader() {
        return content != null && !content.hasDemand();
    }

    int queuedBytes() {
        return content == null ? 0 : content.queuedBytes();
    }

    boolean isShort() {
        return content != null && contentBytes < content.length();
    }

    /** Takes ownership of {@code chunk}. */
    void write(ByteBuf chunk) {
        contentBytes += chunk.readableBytes();
        if (content == null) chunk.release();
        else content.write(chunk);
    }

    void end(@Nullable Headers trailers) {
        if (content != null) {
            content.end(trailers);
            // A gRPC error is a response that ends with its headers, and must reach the client as one.
            if (contentBytes == 0 && trailers == null && pending != null) pending = pending.withBody(Body.EMPTY);
        }
        flush();
    }

    /** Once there is a body, the failure is the body's. */
    void fail(Failure failure) {
        if (content != null) {
            content.fail(failure);
            flush();
        } else if (!concluded) {
            concluded = true;
            listener.onFailure(failure);
        }
    }

    void flush() {
        Response response = pending;
        if (response == null) return;
        pending = null;
        concluded = true;
        listener.onResponse(response);
    }

    void cancel(Failure cause) {
        concluded = true;
        if (pending != null) pending.body().close(cause);
        pending = null;
    }
}
