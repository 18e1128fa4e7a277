package d2o.handler.esi;

import static io.netty.handler.codec.http.HttpHeaderNames.CACHE_CONTROL;
import static java.util.Objects.requireNonNullElse;

import d2o.body.InflatingBody;
import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.handler.esi.template.EsiException;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pump;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.SharedContent;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.util.concurrent.Future;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;

/** Gets one whole fragment, within the limits on its size and time. Confined to the page's loop. */
final class FragmentFetch implements Fetcher.Listener {
    record Fragment(Template content, ContentKind kind, Headers headers) {}

    /** The cache answers at once, but the scripts ahead of it run first. */
    private static final Duration MAX_WAIT_FOR_STALE = Duration.ofSeconds(1);

    /** Completes on the loop, at once for a hit. It fails with an {@link EsiException}. */
    final CompletableFuture<Fragment> result = new CompletableFuture<>();

    private final Exchange exchange;
    private final EsiOptions options;
    private final Fetcher fetcher;
    private final Request request;
    private Fetcher.Call call = Fetcher.Call.DONE;
    private @Nullable Download download;
    private @Nullable Future<?> timer;

    /** Why the source is given up, once a stale copy is all that is hoped for. */
    private @Nullable String outage;

    FragmentFetch(Exchange exchange, EsiOptions options, Fetcher fetcher, Request request) {
        this.exchange = exchange;
        this.options = options;
        this.fetcher = fetcher;
        this.request = request;
    }

    void start() {
        send(request.headers().copy(), options.timeout());
    }

    /** The result never completes. */
    void cancel() {
        if (timer != null) timer.cancel(false);
        timer = null;
        call.cancel();
        call = Fetcher.Call.DONE;
        if (download != null) download.stop();
        download = null;
    }

    @Override
    public void onResponse(Response response) {
        Body body = response.body();
        try {
            if (response.status() < 200 || response.status() > 299) {
                throw new EsiException(
                        requireNonNullElse(response.headers().get("client-warning"), "status " + response.status()));
            }
            receive(response, ContentKind.of(response.status(), response.headers(), options));
        } catch (EsiException e) {
            body.close(null);
            fail(e);
        }
    }

    @Override
    public void onFailure(Failure failure) {
        fail(new EsiException(failure.summary()));
    }

    private void send(Headers headers, Duration limit) {
        Fetcher.Call started = fetcher.fetch(exchange.loop(), request.withHeaders(headers), this);
        if (result.isDone() || timer != null) return;
        call = started;
        timer = exchange.loop().schedule(limit, this::timeOut);
    }

    private void receive(Response response, ContentKind kind) {
        SharedContent stored = response.body().shared();
        Template kept = Template.keptWith(stored, kind);
        if (kept == null && ContentEncoding.isCompressed(response.headers())) {
            read(new InflatingBody(exchange.loop(), response.body(), _ -> {}), response, kind);
        } else if (stored == null) {
            checkSize(response.body().length());
            read(response.body(), response, kind);
        } else {
            checkSize(kept == null ? stored.bytes().length : kept.size());
            response.body().close(null);
            succeed(kept == null ? parse(stored.bytes(), kind, stored) : kept, kind, response);
        }
    }

    private void read(Body content, Response response, ContentKind kind) {
        download = new Download(content, response, kind);
        download.pump.run();
    }

    private Template parse(byte[] content, ContentKind kind, @Nullable SharedContent stored) {
        Template template = kind == ContentKind.OPAQUE
                ? Template.verbatim(content)
                : Template.parse(content, options.maxMarkupBytes());
        if (stored != null) template.keepWith(stored, kind);
        return template;
    }

    private void checkSize(long bytes) {
        if (bytes > options.maxFragmentBytes()) {
            throw new EsiException("larger than " + options.maxFragmentBytes() + " bytes");
        }
    }

    private void timeOut() {
        String seconds = BigDecimal.valueOf(options.timeout().toNanos(), 9)
                .stripTrailingZeros()
                .toPlainString();
        askForStale("no whole answer within " + seconds + " s");
    }

    /** The cache serves a stale copy for the errors that it sees. These it has not seen. */
    private void askForStale(String reason) {
        if (outage != null) {
            fail(new EsiException(reason));
            return;
        }
        cancel();
        outage = reason;
        Duration limit = options.timeout().compareTo(MAX_WAIT_FOR_STALE) < 0 ? options.timeout() : MAX_WAIT_FOR_STALE;
        send(request.headers().copy().add(CACHE_CONTROL, "only-if-cached, stale-if-error"), limit);
    }

    private void succeed(Template content, ContentKind kind, Response response) {
        cancel();
        result.complete(new Fragment(content, kind, response.headers()));
    }

    private void fail(EsiException cause) {
        cancel();
        result.completeExceptionally(outage == null ? cause : new EsiException(outage));
    }

    private final class Download implements Pump.Sink {
        final Pump pump;
        private final Response response;
        private final ContentKind kind;
        private final @Nullable SharedContent stored;
        private final ByteArrayOutputStream content = new ByteArrayOutputStream(0);

        Download(Body body, Response response, ContentKind kind) {
            this.pump = new Pump(body, this);
            this.response = response;
            this.kind = kind;
            this.stored = response.body().shared();
        }

        void stop() {
            exchange.memory().hold(-content.size());
            pump.stop(Failure.clientLeft());
        }

        @Override
        public void onChunk(ByteBuf chunk) {
            exchange.memory().hold(chunk.readableBytes());
            content.writeBytes(ByteBufUtil.getBytes(chunk));
            chunk.release();
            try {
                checkSize(content.size());
            } catch (EsiException e) {
                fail(e);
            }
        }

        @Override
        public void onEnd(@Nullable Headers trailers) {
            try {
                succeed(parse(content.toByteArray(), kind, stored), kind, response);
            } catch (EsiException e) {
                fail(e);
            }
        }

        @Override
        public void onError(Throwable cause) {
            if (cause instanceof ZipException) fail(new EsiException(String.valueOf(cause.getMessage())));
            else askForStale("its body broke off: " + cause.getMessage());
        }
    }
}
