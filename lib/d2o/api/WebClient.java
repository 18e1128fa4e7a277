package d2o.api;

import d2o.client.Client;
import d2o.client.ClientDirectives;
import d2o.client.ClientOptions;
import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Fetcher;
import d2o.core.service.Services;
import d2o.http.Failure;
import d2o.http.Url;
import d2o.log.StreamErrorLog;
import d2o.loop.IoTransport;
import d2o.loop.Loop;
import d2o.loop.Platform;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The client that d2o uses for its backends, on an event loop of its own. It pools connections and verifies
 * certificates, and it neither follows redirects nor decompresses. Any number of threads may share one.
 */
public final class WebClient implements AutoCloseable {
    private static final String CLOSED = "the client was closed";

    private final StreamErrorLog log = new StreamErrorLog(System.err);
    private final Platform platform =
            new Platform(IoTransport.EPOLL.unavailability() == null ? IoTransport.EPOLL : IoTransport.NIO, 1, log);
    private final Loop loop = platform.loops().getFirst();
    private final HandlerThreads threads = new HandlerThreads();
    private final AtomicBoolean closed = new AtomicBoolean();
    private final Services services;
    private final Client client;
    private final ClientOptions options;

    /** Confined to the loop. */
    private final Set<BodyStream> openBodies = new HashSet<>();

    private WebClient(Services services, Client client, ClientOptions options) {
        this.services = services;
        this.client = client;
        this.options = options;
    }

    /** A client with the defaults. */
    public static WebClient create() {
        return builder().build();
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Sends a GET, as {@link #send} would. */
    public Response get(String url) throws IOException, InterruptedException {
        return send(Request.of("GET", url));
    }

    /**
     * Returns once the headers are in, whatever the status. Read the body to its end, or close the response. A
     * {@code host} header replaces the URL's authority in the request, but not as the address to connect to.
     *
     * @throws IOException if no response came; the message names the address and the cause
     */
    public Response send(Request request) throws IOException, InterruptedException {
        Call call = new Call();
        try {
            loop.execute(() -> call.start(request));
            return call.outcome.get();
        } catch (RejectedExecutionException e) {
            throw new IOException(CLOSED, e);
        } catch (ExecutionException e) {
            throw new IOException(
                    e.getCause() == null ? e.toString() : e.getCause().getMessage(), e.getCause());
        } catch (InterruptedException e) {
            if (!closed.get()) loop.execute(call::cancel);
            throw e;
        }
    }

    /** Closes every connection and ends the client's threads. Calls in progress fail. */
    @Override
    public void close() {
        if (closed.getAndSet(true)) return;
        // First, or a body that ends with its connection would look complete.
        loop.eventLoop()
                .submit(() -> List.copyOf(openBodies).forEach(body -> body.abandon(new IOException(CLOSED))))
                .awaitUninterruptibly();
        services.close();
        platform.close();
        threads.close();
        log.close();
    }

    /** One request on its way. Confined to the loop, but for its outcome. */
    private final class Call implements Fetcher.Listener {
        final CompletableFuture<Response> outcome = new CompletableFuture<>();
        private Fetcher.@Nullable Call sent;
        private @Nullable BodyStream body;

        void start(Request request) {
            if (closed.get()) {
                outcome.completeExceptionally(new IOException(CLOSED));
                return;
            }
            Url url = request.destination();
            var outgoing = d2o.http.Request.of(
                    request.method(),
                    url,
                    request.fieldsToSend().remove("host"),
                    request.content().toBody(loop, threads));
            String host = request.fields().get("host");
            sent = client.to(url, options).fetch(loop, host == null ? outgoing : outgoing.withAuthority(host), this);
        }

        void cancel() {
            if (sent != null) sent.cancel();
            if (body != null) body.close();
        }

        @Override
        public void onResponse(d2o.http.Response response) {
            body = new BodyStream(loop, response.body(), openBodies::remove);
            openBodies.add(body);
            if (closed.get()) body.abandon(new IOException(CLOSED));
            Content content = new Content.Streamed(body, response.body().length());
            outcome.complete(new Response(response.status(), response.headers().copy(), content));
        }

        @Override
        public void onFailure(Failure failure) {
            outcome.completeExceptionally(failure);
        }
    }

    /** Describes a client. */
    public static final class Builder {
        private final List<Node.Entry> directives = new ArrayList<>();
        private boolean http2;

        private Builder() {}

        /** How long a server may keep the client waiting, at any one step. Default: 30 seconds. */
        public Builder timeout(Duration timeout) {
            return set("proxy.timeout.io", timeout.toMillis());
        }

        /** Trusts the authorities in a PEM file, in place of the JDK's. */
        public Builder trust(Path authorities) {
            return set("proxy.ssl.cafile", authorities);
        }

        /** With false, any certificate is taken, and so anyone on the way can read and change the traffic. */
        public Builder verifyCertificates(boolean verify) {
            return set("proxy.ssl.verify-peer", verify);
        }

        /** Whether to offer HTTP/2 to https servers, and to assume it of http ones. Default: false. */
        public Builder http2(boolean http2) {
            this.http2 = http2;
            return this;
        }

        /** @throws ConfigException if a value is out of range, or a file cannot be used */
        public WebClient build() {
            Scope scope = new Scope(List.of(ClientDirectives.FEATURE));
            try {
                scope.apply(directives);
            } catch (ConfigError e) {
                throw new ConfigException(e);
            }
            return new WebClient(
                    scope.services(),
                    Client.of(scope),
                    ClientOptions.from(scope.settings()).withHttp2(http2));
        }

        private Builder set(String directive, Object value) {
            directives.add(BuilderDirectives.entry(directive, value));
            return this;
        }
    }
}
