package d2o.api;

import static d2o.testing.Protocol.HTTP1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.EveryProtocol;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RandomBytes;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class WebServerTest {
    private static final ByteArrayOutputStream LOG = new ByteArrayOutputStream();
    private static final Semaphore GATE = new Semaphore(0);
    private static final Semaphore CLOSED_STREAMS = new Semaphore(0);

    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final WebServer SERVER = local().listen(
                    "127.0.0.1",
                    0,
                    Certificates.localhost().certificate(),
                    Certificates.localhost().key())
            .directive("listen", quicListener())
            .directive("limit-request-body", 4_000_000)
            .errorLog(LOG)
            .handle("/", WebServerTest::describe)
            .handle("/echo", request -> Response.of(200).withBody(request.body()))
            .handle("/length", request -> Response.of(200, "" + request.text().length()))
            .handle("/chain", request -> Response.NEXT.withHeader("first-saw", request.text()))
            .handle("/chain", request -> Response.of(200, request.text()))
            .handle("/blocks", _ -> {
                GATE.acquire();
                return Response.of(200, "through");
            })
            .handle("/throws", _ -> Response.of(200).withHeader("a", "b\r\nc: d"))
            .handle("/breaks", _ -> Response.of(200).withBody(after("part", new BrokenStream())))
            .handle("/endless", _ -> Response.of(200).withBody(after("part", new SilentStream())))
            .directive("/files", "file.dir", FOLDER.path())
            .start();

    @EveryProtocol
    void aHandlerSeesTheRequest(Protocol protocol) {
        Reply reply = get(protocol, "/x/../caf%C3%A9?a=%20", "-X", "PUT", "-H", "X-Name: Zoë");
        assertThat(reply.body()).isEqualTo("PUT /café a=%20 Zoë 127.0.0.1");
        assertThat(reply.header("url")).isEqualTo(url(protocol, "/x/../caf%C3%A9?a=%20"));
    }

    @EveryProtocol
    void bodiesStreamBothWays(Protocol protocol) throws IOException {
        byte[] content = RandomBytes.of(2_000_000);
        Path upload = Files.write(FOLDER.resolve("upload"), content);
        assertThat(get(protocol, "/echo", "--data-binary", "@" + upload).bytes())
                .isEqualTo(content);
    }

    @EveryProtocol
    void theNextHandlerGetsTheWholeBody(Protocol protocol) {
        Reply reply = get(protocol, "/chain", "-d", "twice");
        assertThat(reply.header("first-saw")).isEqualTo("twice");
        assertThat(reply.body()).isEqualTo("twice");
    }

    @EveryProtocol
    void aHandlerThatBlocksLeavesTheLoopFree(Protocol protocol) {
        var blocked = CompletableFuture.supplyAsync(() -> get(protocol, "/blocks"), Thread::startVirtualThread);
        Await.until("the handler to block", GATE::hasQueuedThreads);
        FOLDER.write("a.txt", "meanwhile");
        assertThat(get(protocol, "/files/a.txt").body()).isEqualTo("meanwhile");
        GATE.release();
        assertThat(blocked.join().body()).isEqualTo("through");
    }

    @EveryProtocol
    void aStreamThatBreaksNeverLooksComplete(Protocol protocol) {
        assertThat(get(protocol, "/breaks").exitCode()).isNotZero();
        awaitLog("the disk is gone");
    }

    @Test
    void anExceptionIsA500WithItsTraceInTheLog() {
        assertThat(get(HTTP1, "/throws").status()).isEqualTo(500);
        awaitLog("IllegalArgumentException: invalid value for the header a");
        awaitLog("WebServerTest.java");
    }

    @Test
    void aBodyThatIsTooLargeIsTheClientsFault() throws IOException {
        Path upload = Files.write(FOLDER.resolve("large"), new byte[4_000_001]);
        assertThat(get(HTTP1, "/length", "-H", "Transfer-Encoding: chunked", "--data-binary", "@" + upload)
                        .status())
                .isEqualTo(413);
    }

    @Test
    void aStreamIsClosedWhenItsClientLeaves() {
        try (var connection = RawConnection.to(SERVER.port())) {
            connection.send("GET /endless HTTP/1.1\r\nHost: a\r\n\r\n");
            assertThat(connection.readHeadReply().status()).isEqualTo(200);
        }
        Await.until("the stream to be closed", CLOSED_STREAMS::tryAcquire);
    }

    @Test
    void codeAddsToAConfigAndTheProcessIsLeftAlone() {
        var log = new ByteArrayOutputStream();
        Path config = FOLDER.write("a.conf", """
                user: nobody
                server-name: from-the-file
                listen: {host: 127.0.0.1, port: 0}
                hosts: {a: {paths: {/: {header.add: "host-key: a"}}}, b: {paths: {/: {header.add: "host-key: b"}}}}
                """);
        try (var server = WebServer.builder()
                .configFile(config)
                .directive("server-name", "from-code")
                .handle("/", _ -> Response.of(200, "java"))
                .errorLog(log)
                .start()) {
            Reply reply = Curl.get(HTTP1, "http://127.0.0.1:" + server.port(), "-H", "Host: b");
            assertThat(List.of(reply.body(), reply.header("host-key"), reply.header("server")))
                    .containsExactly("java", "b", "from-code");

            FOLDER.write("a.conf", "listen: nowhere");
            assertThatThrownBy(server::reload).isInstanceOf(ConfigException.class);
            FOLDER.write("a.conf", "listen: {host: 127.0.0.1, port: 0}\nheader.add: 'host-key: none'");
            server.reload();
            assertThat(Curl.get(HTTP1, "http://127.0.0.1:" + server.port()).header("host-key"))
                    .isEqualTo("none");
        }
        assertThat(log.toString(UTF_8)).contains("a.conf:1: user is ignored");
        assertThat(ProcessHandle.current().info().user()).hasValue(System.getProperty("user.name"));
    }

    @Test
    void aFaultNamesTheLineThatCausedIt() {
        assertThatThrownBy(() -> local().directive("compres", true).start())
                .isInstanceOf(ConfigException.class)
                .hasMessageMatching("(?s)WebServerTest.java:\\d+:1: unknown directive \"compres\".*did you mean.*");
        assertThatThrownBy(() -> local().listen("127.0.0.1", SERVER.port()).start())
                .hasMessageContaining("Address already in use");
        assertThatThrownBy(() -> local().ruby("/a", "1\nraise 'no'").start())
                .hasMessageStartingWith("ruby:/a:2:1: no (RuntimeError)");
        assertThatThrownBy(() -> local().directive("setenv", Map.of("A", new Object())))
                .hasMessageContaining("not a java.lang.Object");
        assertThatThrownBy(() -> WebServer.builder().start()).hasMessageContaining("listens nowhere");
    }

    @Test
    void twoServersShareNothingAndLeaveNoThread() throws Exception {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        var stuck = new CompletableFuture<Thread>();
        WebServer.Builder builder = local().directive("shutdown-timeout", 0.1)
                .errorLog(new ByteArrayOutputStream())
                .ruby("/", "$count = 0; proc { [200, {}, [($count += 1).to_s]] }")
                .handle("/stuck", _ -> {
                    stuck.complete(Thread.currentThread());
                    new CountDownLatch(1).await();
                    return Response.of(200);
                });
        int port;
        try (var one = builder.start();
                var other = builder.start();
                var client = WebClient.create();
                var connection = RawConnection.to(one.port())) {
            port = one.port();
            assertThat(client.get("http://127.0.0.1:" + port).text()).isEqualTo("1");
            assertThat(client.get("http://127.0.0.1:" + port).text()).isEqualTo("2");
            assertThat(client.get("http://127.0.0.1:" + other.port()).text()).isEqualTo("1");
            connection.send("GET /stuck HTTP/1.1\r\nHost: a\r\n\r\n");
            stuck.join();
        }
        assertThat(Programs.isListening(port)).isFalse();
        Await.until("the handler to end", () -> !stuck.join().isAlive());
        Await.until(
                () -> "these to end: " + startedSince(before),
                () -> startedSince(before).isEmpty());
    }

    /** Those that the JVM keeps for all virtual threads and cleaners are not the server's. */
    private static List<String> startedSince(Set<Thread> before) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !before.contains(thread))
                .map(Thread::getName)
                .filter(name -> !name.matches("ForkJoinPool.*|VirtualThread-.*|.*Poller|Cleaner-.*|process reaper.*"))
                .toList();
    }

    private static WebServer.Builder local() {
        return WebServer.builder().listen("127.0.0.1", 0).directive("num-threads", 1);
    }

    private static Map<String, Object> quicListener() {
        var files = Certificates.localhost();
        var ssl = Map.of("certificate-file", files.certificate(), "key-file", files.key());
        return Map.of("host", "127.0.0.1", "port", 0, "type", "quic", "ssl", ssl);
    }

    private static Response describe(Request request) {
        String client = request.remoteAddress().orElseThrow().getHostAddress();
        String name = request.header("x-name").orElse("");
        return Response.of(200, String.join(" ", request.method(), request.path(), request.query(), name, client))
                .withHeader("url", request.url());
    }

    private static Reply get(Protocol protocol, String path, String... arguments) {
        return Curl.get(protocol, url(protocol, path), arguments);
    }

    private static String url(Protocol protocol, String path) {
        var address = (InetSocketAddress) SERVER.addresses().get(protocol.listener());
        return protocol.scheme() + "://127.0.0.1:" + address.getPort() + path;
    }

    private static void awaitLog(String text) {
        Await.until(() -> text + " in " + LOG, () -> LOG.toString(UTF_8).contains(text));
    }

    private static InputStream after(String start, InputStream rest) {
        return new SequenceInputStream(new ByteArrayInputStream(start.getBytes(UTF_8)), rest);
    }

    private static final class BrokenStream extends InputStream {
        @Override
        public int read() throws IOException {
            throw new IOException("the disk is gone");
        }
    }

    private static final class SilentStream extends InputStream {
        @Override
        public int read() throws IOException {
            try {
                new CountDownLatch(1).await();
                return -1;
            } catch (InterruptedException e) {
                throw new IOException(e);
            }
        }

        @Override
        public void close() {
            CLOSED_STREAMS.release();
        }
    }
}
