package d2o.protocol;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.core.Exchange;
import d2o.core.response.Preloads;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.http.Pump;
import d2o.http.Request;
import d2o.http.Response;
import d2o.protocol.http2.FrameClient;
import d2o.testing.Await;
import d2o.testing.RawConnection;
import d2o.testing.TestServer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A server with one small Java handler for each thing that a transport must cope with. */
public final class TransportFixture implements AutoCloseable {
    public static final int BLOCK = 16 * 1024;

    /** Exchanges that reached {@code /hold}, which leaves the answer to the test. */
    private final BlockingQueue<Exchange> held = new LinkedBlockingQueue<>();

    public final AtomicInteger handled = new AtomicInteger();
    public final AtomicInteger open = new AtomicInteger();
    public final AtomicInteger bodiesClosed = new AtomicInteger();
    public final AtomicLong endlessBytes = new AtomicLong();
    public final TestServer server;

    public TransportFixture(String globalYaml) {
        this(globalYaml, "");
    }

    TransportFixture(String globalYaml, String morePaths) {
        Directive directive = Directive.named("fixture").handler((_, _) -> this::handle);
        server = TestServer.withFeature(Feature.of("Fixture", directive), globalYaml, "/: {fixture: ON}\n" + morePaths);
    }

    public RawConnection connect() {
        return RawConnection.to(server.port());
    }

    public RawConnection send(String bytes) {
        RawConnection connection = connect();
        connection.send(bytes);
        return connection;
    }

    public FrameClient connectHttp2(int... settings) {
        return FrameClient.over(connect(), settings);
    }

    public Exchange awaitHeld() {
        Await.until("a request to /hold", () -> !held.isEmpty());
        return held.remove();
    }

    public static void answer(Exchange exchange, String text) {
        exchange.loop().execute(() -> exchange.respond(Response.text(200, text)));
    }

    public static <T> T onLoop(Exchange exchange, Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, exchange.loop()).join();
    }

    public long count(String event) {
        return server.server().platform().counters().named(event).sum();
    }

    public void awaitAllEnded() {
        Await.until(() -> open + " exchanges to end", () -> open.get() == 0);
    }

    @Override
    public void close() {
        server.close();
    }

    private void handle(Exchange exchange) {
        handled.incrementAndGet();
        open.incrementAndGet();
        exchange.onEnd(open::decrementAndGet);
        Request request = exchange.request();
        String query = request.target().query();
        Headers links = new Headers();
        request.headers().getAll("x-link").forEach(link -> links.add("link", link));
        Preloads.push(exchange, links);
        exchange.carry(links);
        switch (request.target().path()) {
            case "/a.css", "/b.css", "/c.css" ->
                exchange.respond(ok(Body.of(new byte[50_000])).header("content-type", "text/css"));
            case "/hold" -> held.add(exchange);
            case "/echo" -> exchange.respond(ok(request.body()));
            case "/count" -> count(exchange);
            case "/pieces" -> exchange.respond(ok(pieces(pipe -> pipe.end(null))));
            case "/trailers" -> exchange.respond(ok(pieces(pipe -> pipe.end(new Headers().add("X-Sum", "42")))));
            case "/broken" -> exchange.respond(ok(pieces(pipe -> pipe.fail(Failure.internal("it broke")))));
            case "/endless" -> exchange.respond(ok(endless()));
            case "/zeros" -> exchange.respond(ok(Body.of(new byte[Integer.parseInt(query)])));
            case "/status" -> exchange.respond(Response.text(Integer.parseInt(query), "content"));
            case "/hop" ->
                exchange.respond(Response.text(200, "hop")
                        .header("Transfer-Encoding", "gzip")
                        .header("Connection", "close"));
            case "/hints" -> {
                exchange.inform(103, new Headers().add("link", "</a.css>; rel=preload"));
                exchange.respond(Response.text(200, "page"));
            }
            case "/upgrade" -> {
                Body incoming = exchange.transport().takeUpgradedStream();
                if (incoming == null) exchange.respond(Response.text(426, "no upgrade"));
                else exchange.respond(new Response(101, new Headers().add("upgrade", "echo"), incoming));
            }
            case "/detail" ->
                exchange.respond(Response.text(200, "" + exchange.transport().detail(query)));
            default ->
                exchange.respond(Response.text(
                        200,
                        "%s %s://%s %s %s\n%s"
                                .formatted(
                                        request.method(),
                                        request.scheme(),
                                        request.authority(),
                                        request.target(),
                                        request.version().text(),
                                        request.headers())));
        }
    }

    private static Response ok(Body body) {
        return new Response(200, new Headers(), body);
    }

    /** Answers with the size of the request's body and its trailers. */
    public static void count(Exchange exchange) {
        new Pump(exchange.request().body(), new Pump.Sink() {
                    private long total;

                    @Override
                    public void onChunk(ByteBuf chunk) {
                        total += chunk.readableBytes();
                        chunk.release();
                    }

                    @Override
                    public void onEnd(@Nullable Headers trailers) {
                        exchange.respond(Response.text(200, total + (trailers == null ? "" : " " + trailers)));
                    }

                    @Override
                    public void onError(Throwable cause) {
                        exchange.fail(Failure.of(cause));
                    }
                })
                .run();
    }

    private Body pieces(Consumer<Pipe> ending) {
        Pipe pipe = pipe(_ -> {});
        for (String piece : List.of("a", "", "b")) pipe.write(ByteBufUtil.writeAscii(ByteBufAllocator.DEFAULT, piece));
        ending.accept(pipe);
        return pipe;
    }

    private Body endless() {
        return pipe(pipe -> {
            endlessBytes.addAndGet(BLOCK);
            pipe.write(Unpooled.wrappedBuffer(new byte[BLOCK]));
        });
    }

    private Pipe pipe(Consumer<Pipe> onDemand) {
        return new Pipe.Source() {
            final Pipe pipe = new Pipe(Body.UNKNOWN_LENGTH, this);

            @Override
            public void demand() {
                onDemand.accept(pipe);
            }

            @Override
            public void closed(@Nullable Throwable cause) {
                bodiesClosed.incrementAndGet();
            }
        }.pipe;
    }

    /** An HTTP/1.1 request for this server. */
    public static String get(String target) {
        return "GET " + target + " HTTP/1.1\r\nHost: site\r\n\r\n";
    }
}
