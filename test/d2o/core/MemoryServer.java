package d2o.core;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import d2o.config.Scope;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Target;
import d2o.http.Version;
import d2o.loop.IoTransport;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.testing.Await;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;

/** Runs exchanges on a real event loop but with no socket, for tests whose handlers are written in Java. */
public final class MemoryServer implements AutoCloseable {
    public record Answer(int status, Headers headers, String body, Exchange exchange) {}

    private final Platform platform = new Platform(IoTransport.NIO, 2, _ -> {});
    private final Site site;

    public MemoryServer(Scope global) {
        site = global.build();
        site.services().start(platform);
    }

    public Platform platform() {
        return platform;
    }

    public Answer get(String target) {
        return get("http", "", target);
    }

    /** Runs on the first loop, and returns once the exchange has ended. */
    public Answer get(String scheme, String authority, String target) {
        var request =
                new Request("GET", scheme, authority, Target.of(target), Version.HTTP_1_1, new Headers(), Body.EMPTY);
        Loop loop = platform.loops().getFirst();
        Client client = new Client();
        loop.execute(() -> {
            client.exchange = new Exchange(loop, new Router(site, site.hosts()), client, request);
            client.exchange.start();
        });
        return client.answer.orTimeout(Await.LIMIT.toSeconds(), SECONDS).join();
    }

    @Override
    public void close() {
        site.services().close();
        platform.close();
    }

    private static final class Client implements Transport {
        private final CompletableFuture<Answer> answer = new CompletableFuture<>();
        private final Connection connection = new Connection(1, null, null, null, System.nanoTime());
        private Exchange exchange;

        @Override
        public Connection connection() {
            return connection;
        }

        @Override
        public void inform(int status, Headers headers) {}

        @Override
        public void send(Response response) {
            ByteBuf content = response.body().takeWhole();
            String body = content == null ? "" : content.toString(UTF_8);
            if (content != null) content.release();
            response.body().close(null);
            exchange.end(null);
            answer.complete(new Answer(response.status(), response.headers(), body, exchange));
        }
    }
}
