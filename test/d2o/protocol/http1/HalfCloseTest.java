package d2o.protocol.http1;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.protocol.TransportFixture;
import d2o.ruby.Sandbox;
import d2o.testing.Await;
import d2o.testing.Curl;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.util.concurrent.Semaphore;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A FIN behind a request comes both from a client that waits for its answer and from one that has left. */
class HalfCloseTest {
    private static final Semaphore POLLS = new Semaphore(0);
    private static final Semaphore HANG_UPS = new Semaphore(0);

    @AutoClose
    private static final Scratch FILES = Scratch.create();

    @AutoClose
    private static final MockBackend BACKEND = MockBackend.start(connection -> {
        String head = connection.readHead();
        byte[] body = connection.readBody(head);
        if (head.contains("/poll")) {
            POLLS.release();
            connection.awaitClose();
            HANG_UPS.release();
            return;
        }
        Thread.sleep(100);
        connection.send("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 9\r\n\r\nproxied ");
        Thread.sleep(100);
        connection.send("" + body.length);
    });

    @AutoClose
    private static final Sandbox RUBY = new Sandbox("ruby.client-left-timeout: 0\nproxy.timeout.io: 0", """
            /file: {file.file: %s}
            /proxy: {proxy.reverse.url: "%s"}
            /quick: {mruby.handler: "->(env) { [200, {}, ['quick']] }"}
            /slow: {mruby.handler: "->(env) { sleep 0.1; [200, {}, ['slow ', env['rack.input'].read]] }"}
            /stream: {mruby.handler: "->(env) { [200, {}, Enumerator.new { _1 << 'a'; sleep 0.1; _1 << 'stream' }] }"}
            """.formatted(
                    FILES.write("file", "x".repeat(3_000_000) + "file"), BACKEND.url("/")));

    private static final TestServer SERVER = RUBY.server();

    @ParameterizedTest
    @CsvSource({"/file, file", "/proxy, proxied 3", "/quick, quick", "/slow, slow abc", "/stream, stream"})
    void netcatGetsItsAnswerFromAnyHandler(String path, String content) {
        for (String version : new String[] {"1.0", "1.1"}) {
            var request = FILES.write(
                    "request", "GET %s HTTP/%s\nhost: a\ncontent-length: 3\n\nabc".formatted(path, version));
            var netcat = new ProcessBuilder("nc.openbsd", "-N", "127.0.0.1", "" + SERVER.port());
            assertThat(Programs.run(netcat.redirectInput(request.toFile())).orFail())
                    .startsWith("HTTP/1.1 200 OK\r\n")
                    .contains(content);
        }
    }

    @Test
    void aTlsClientGetsItsAnswerToo() throws Exception {
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(null, InsecureTrustManagerFactory.INSTANCE.getTrustManagers(), null);
        try (var tcp = RawConnection.to(SERVER.tlsPort());
                var client = RawConnection.over(
                        tls.getSocketFactory().createSocket(tcp.socket(), "localhost", SERVER.tlsPort(), true))) {
            client.send(TransportFixture.get("/slow"));
            tcp.shutdownOutput();
            assertThat(client.readReply().body()).isEqualTo("slow ");
        }
    }

    @Test
    void everyWholeRequestOfAPipelineIsAnswered() {
        try (var client = RawConnection.to(SERVER.port())) {
            client.send(TransportFixture.get("/slow") + TransportFixture.get("/stream") + TransportFixture.get("/quick")
                    + "GET /unfini");
            client.shutdownOutput();
            assertThat(client.readReply().body()).isEqualTo("slow ");
            assertThat(client.readReply().body()).isEqualTo("astream");
            assertThat(client.readReply().body()).isEqualTo("quick");
            assertThat(client.isClosedByPeer()).isTrue();
        }
    }

    @Test
    void laterRequestsOfAConnectionAreAnsweredToo() {
        try (var client = RawConnection.to(SERVER.port())) {
            client.send(TransportFixture.get("/quick"));
            assertThat(client.readReply().body()).isEqualTo("quick");
            client.send(TransportFixture.get("/slow") + TransportFixture.get("/quick"));
            client.shutdownOutput();
            assertThat(client.readReply().body()).isEqualTo("slow ");
            assertThat(client.readReply().body()).isEqualTo("quick");
            assertThat(client.isClosedByPeer()).isTrue();
        }
    }

    @Test
    void aProbeIsTheFirstByteOfTheHead() {
        RUBY.serve("$go = Queue.new; ->(env) { $go.pop; [200, {}, [H2O.client_left?.to_s]] }");
        try (var client = RUBY.open()) {
            client.shutdownOutput();
            assertThat(client.isClosedByPeer()).isFalse();
            RUBY.eval("$go << 1");
            var reply = client.readReply();
            assertThat(reply.statusLine()).isEqualTo("HTTP/1.1 200 OK");
            assertThat(reply.body()).isEqualTo("false");
        }
    }

    @Test
    void aProbeLeavesAChunkedBodyIntact() {
        RUBY.serve("$go = Queue.new; ->(env) { [200, {}, Enumerator.new { _1 << $go.pop }] }");
        try (var client = RUBY.open()) {
            assertThat(client.readHeadReply().status()).isEqualTo(200);
            client.shutdownOutput();
            assertThat(client.isClosedByPeer()).isFalse();
            RUBY.eval("$go << 'late'");
            assertThat(client.readChunkedBody()).asString().isEqualTo("late");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"content-length: 4\r\n\r\nabc", "transfer-encoding: chunked\r\n\r\n3\r\nabc\r\n"})
    void anUnfinishedUploadMeansThatTheClientLeft(String rest) {
        RUBY.serve("$ended = false; ->(env) { begin; $begun = true; sleep; ensure; $ended = true; end }");
        RUBY.eval("$begun = false");
        try (var client = RawConnection.to(SERVER.port())) {
            client.send("POST /app HTTP/1.1\r\nhost: a\r\n" + rest);
            RUBY.await("$begun");
            client.shutdownOutput();
            assertThat(client.readToEnd()).isEmpty();
        }
        RUBY.await("$ended");
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "HTTP1_TLS"})
    void aLongPollEndsAtTheBackendWhenItsClientCloses(Protocol protocol) {
        try (var _ = Curl.call(protocol, SERVER.url(protocol, "/proxy/poll"))) {
            Await.until("the poll", POLLS::tryAcquire);
        }
        Await.until("the backend's connection to close", HANG_UPS::tryAcquire);
    }

    @ParameterizedTest
    @CsvSource({"1.1, 0", "1.0, 0.3"})
    void anIdleStreamEndsWhenItsClientCloses(String version, double secondsUnderWay) {
        RUBY.serve("""
                $idle = $ended = false
                ->(env) { [200, {}, Enumerator.new { begin; sleep %s; $idle = true; sleep; ensure; $ended = true; end }] }""", secondsUnderWay);
        try (var client = RawConnection.to(SERVER.port())) {
            client.send("GET /app HTTP/" + version + "\r\nhost: a\r\n\r\n");
            client.readHead();
            RUBY.await("$idle");
        }
        RUBY.await("$ended");
    }

    @Test
    void aFinLongAfterTheRequestMeansThatTheClientLeft() {
        RUBY.serve("$late = false; ->(env) { sleep 2.1; $late = true; sleep }");
        try (var client = RUBY.open()) {
            RUBY.await("$late");
            client.shutdownOutput();
            assertThat(client.readToEnd()).isEmpty();
        }
    }
}
