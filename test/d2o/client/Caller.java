package d2o.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.SECONDS;

import d2o.config.yaml.ConfigFile;
import d2o.core.Fetcher;
import d2o.core.Timeline.Step;
import d2o.dial.Dialer;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pump;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import d2o.loop.IoTransport;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.server.Features;
import d2o.testing.Await;
import io.netty.buffer.ByteBuf;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Uses a client of its own, on a loop of its own, as {@code http_request} would. */
final class Caller implements AutoCloseable {
    /** One call, read to its end. The status is 0 if it failed before the response. */
    static final class Outcome implements Fetcher.Listener, Pump.Sink {
        final List<Integer> informational = new ArrayList<>();
        final CompletableFuture<Outcome> done = new CompletableFuture<>();
        final StringBuilder body = new StringBuilder();
        boolean sent;
        int status;
        long length;
        Headers headers = new Headers();

        @Nullable
        Headers trailers;

        @Nullable
        Failure failure;

        @Override
        public void onStep(Step step) {
            if (step == Step.UPSTREAM_REQUEST_END) sent = true;
        }

        @Override
        public void onInformational(int status, Headers headers) {
            informational.add(status);
        }

        @Override
        public void onResponse(Response response) {
            status = response.status();
            headers = response.headers();
            length = response.body().length();
            new Pump(response.body(), this).run();
        }

        @Override
        public void onFailure(Failure failure) {
            onError(failure);
        }

        @Override
        public void onChunk(ByteBuf chunk) {
            body.append(chunk.toString(ISO_8859_1));
            chunk.release();
        }

        @Override
        public void onEnd(@Nullable Headers trailers) {
            this.trailers = trailers;
            done.complete(this);
        }

        @Override
        public void onError(Throwable cause) {
            failure = Failure.of(cause);
            done.complete(this);
        }

        Outcome await() {
            return Caller.await(done);
        }

        /** The body, or else the failure's status and summary. */
        String text() {
            return failure == null ? body.toString() : failure.status() + " " + failure.summary();
        }
    }

    private final Platform platform;
    private final Client client;
    private final Dialer dialer;

    Caller() {
        this(IoTransport.EPOLL.unavailability() == null ? IoTransport.EPOLL : IoTransport.NIO, null);
    }

    Caller(IoTransport io, @Nullable InetSocketAddress nameServer) {
        platform = new Platform(io, 1, System.err::println);
        dialer = new Dialer(nameServer);
        client = new Client(dialer);
    }

    static ClientOptions options(String... directives) {
        String yaml = String.join("\n", directives) + "\nhosts: {default: {paths: {/: {file.dir: .}}}}\n";
        return ClientOptions.from(
                ConfigFile.parse("test.conf", yaml, Features.ALL).settings());
    }

    static Request request(String method, String url, Body body) {
        return Request.of(method, Url.parse(url), new Headers(), body);
    }

    /** Leaves the body unread. */
    static Fetcher.Listener listenerFor(CompletableFuture<Response> response) {
        return new Fetcher.Listener() {
            @Override
            public void onResponse(Response received) {
                response.complete(received);
            }

            @Override
            public void onFailure(Failure failure) {
                response.completeExceptionally(failure);
            }
        };
    }

    static <T> T await(CompletableFuture<T> future) {
        return future.orTimeout(Await.LIMIT.toSeconds(), SECONDS).join();
    }

    Client client() {
        return client;
    }

    Loop loop() {
        return platform.loops().getFirst();
    }

    <T> T onLoop(Supplier<T> work) {
        return await(CompletableFuture.supplyAsync(work, loop()));
    }

    Fetcher.Call start(String url, Request request, ClientOptions options, Fetcher.Listener listener) {
        return onLoop(() -> client.to(Url.parse(url), options).fetch(loop(), request, listener));
    }

    Outcome start(String url, Request request, ClientOptions options) {
        Outcome outcome = new Outcome();
        start(url, request, options, outcome);
        return outcome;
    }

    Outcome send(String method, String url, Body body, ClientOptions options) {
        return start(url, request(method, url, body), options).await();
    }

    Outcome get(String url, ClientOptions options) {
        return send("GET", url, Body.EMPTY, options);
    }

    /** Starts all the calls before the loop does anything else. */
    List<Outcome> startMany(int count, String url, Supplier<Request> requests, ClientOptions options) {
        return onLoop(() -> {
            List<Outcome> outcomes = new ArrayList<>();
            for (int i = 0; i < count; i++) {
                outcomes.add(new Outcome());
                client.to(Url.parse(url), options).fetch(loop(), requests.get(), outcomes.getLast());
            }
            return outcomes;
        });
    }

    @Override
    public void close() {
        client.close();
        dialer.close();
        platform.close();
    }
}
