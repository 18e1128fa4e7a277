package d2o.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.core.Exchange;
import d2o.testing.Curl;
import d2o.testing.EveryProtocol;
import d2o.testing.Ngtcp2;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RandomBytes;
import d2o.testing.Reply;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** What holds on every protocol, as real clients see it. */
class TransportTest {
    private static final int LIMIT = 6_000_000;

    @TempDir
    static Path folder;

    private static TransportFixture site;
    private static byte[] content;

    @BeforeAll
    static void start() throws IOException {
        content = RandomBytes.of(3_000_000);
        Files.write(folder.resolve("random"), content);
        Files.write(folder.resolve("too-large"), new byte[LIMIT + 1]);
        site = new TransportFixture(
                "limit-request-body: %d\nsend-informational: all".formatted(LIMIT),
                "/files: {file.dir: " + folder + "}");
    }

    @AfterAll
    static void stop() {
        site.close();
    }

    @AfterEach
    void everyExchangeEnds() {
        site.awaitAllEnded();
    }

    @EveryProtocol
    void describesTheRequest(Protocol protocol) {
        Reply reply = site.server.get(protocol, "/a%20b?c=d", "-H", "Host: site:81", "-H", "x-one: 1", "-X", "PATCH");
        assertThat(reply.body())
                .startsWith("PATCH %s://site:81 /a%%20b?c=d %s\n".formatted(protocol.scheme(), protocol.version()))
                .contains("x-one: 1\n")
                .doesNotContainIgnoringCase("host");
        assertThat(reply.header("content-length")).isEqualTo("" + reply.bytes().length);
    }

    @EveryProtocol
    void streamsBothWaysAtOnce(Protocol protocol) {
        assertThat(upload(protocol, "/echo", "random").bytes()).isEqualTo(content);
    }

    @EveryProtocol
    void takesABodyOfUnknownLength(Protocol protocol) {
        assertThat(upload(protocol, "/count", "random", "-H", "transfer-encoding: chunked")
                        .body())
                .isEqualTo("" + content.length);
    }

    @EveryProtocol
    void sendsAFile(Protocol protocol) {
        assertThat(site.server.get(protocol, "/files/random").bytes()).isEqualTo(content);
    }

    @EveryProtocol
    void answersWithoutReadingTheBody(Protocol protocol) {
        Reply reply = upload(protocol, "/status?200", "random", "-H", "expect:");
        assertThat(reply.body()).isEqualTo("content");
        assertThat(reply.exitCode()).as(reply.clientError()).isZero();
    }

    @EveryProtocol
    void refusesADeclaredBodyOverTheLimitWithNoHandler(Protocol protocol) {
        int before = site.handled.get();
        assertThat(upload(protocol, "/count", "too-large", "-H", "expect:").status())
                .isEqualTo(413);
        assertThat(site.handled).hasValue(before);
    }

    @EveryProtocol
    void refusesAnUndeclaredBodyOverTheLimit(Protocol protocol) {
        assertThat(upload(protocol, "/count", "too-large", "-H", "transfer-encoding: chunked")
                        .status())
                .isEqualTo(413);
    }

    @EveryProtocol
    void invitesTheBodyOnlyWhenItIsRead(Protocol protocol) {
        String[] expect = {"-H", "expect: 100-continue", "--expect100-timeout", "60"};
        assertThat(upload(protocol, "/count", "random", expect).informational())
                .extracting(Reply::status)
                .containsExactly(100);
        Reply unread = upload(protocol, "/status?403", "random", expect);
        assertThat(unread.status()).isEqualTo(403);
        assertThat(unread.informational()).isEmpty();
    }

    @EveryProtocol
    void refusesAnUnknownExpectation(Protocol protocol) {
        assertThat(site.server.get(protocol, "/", "-H", "expect: wonders").status())
                .isEqualTo(417);
    }

    @EveryProtocol
    void sendsHints(Protocol protocol) {
        Reply reply = site.server.get(protocol, "/hints");
        assertThat(reply.informational().getFirst().header("link")).isEqualTo("</a.css>; rel=preload");
        assertThat(reply.body()).isEqualTo("page");
    }

    @EveryProtocol
    void sendsTrailers(Protocol protocol) {
        Reply reply = site.server.getWithTrailers(protocol, "/trailers");
        assertThat(reply.body()).isEqualTo("ab");
        assertThat(reply.trailer("x-sum")).isEqualTo("42");
    }

    @EveryProtocol
    void neverPassesOffABrokenBodyAsWhole(Protocol protocol) {
        assertThat(site.server.get(protocol, "/broken").exitCode()).isNotZero();
        site.server.awaitLog("it broke");
    }

    @EveryProtocol
    void sendsNoContentWith204Or304(Protocol protocol) {
        for (int status : new int[] {204, 304}) {
            Reply reply = site.server.get(protocol, "/status?" + status);
            assertThat(reply.status()).isEqualTo(status);
            assertThat(reply.bytes()).isEmpty();
            assertThat(reply.header("content-length")).isNull();
            assertThat(reply.header("transfer-encoding")).isNull();
        }
    }

    @EveryProtocol
    void framesTheResponseItselfWhateverTheHandlerSays(Protocol protocol) {
        Reply reply = site.server.get(protocol, "/hop");
        assertThat(reply.body()).isEqualTo("hop");
        assertThat(reply.header("transfer-encoding")).isNull();
        assertThat(reply.header("connection")).isEqualTo(protocol.isHttp1() ? "close" : null);
    }

    @EveryProtocol
    void answersLater(Protocol protocol) {
        var reply = site.server.getAsync(protocol, "/hold");
        Exchange exchange = site.awaitHeld();
        TransportFixture.answer(exchange, "at last");
        assertThat(reply.join().body()).isEqualTo("at last");
        site.awaitAllEnded();
        assertThat(TransportFixture.onLoop(exchange, exchange.outcome()::bytesSent))
                .isEqualTo(7);
        assertThat(TransportFixture.onLoop(exchange, exchange.outcome()::endCause))
                .isNull();
    }

    @EveryProtocol
    void noticesThatTheClientLeftWhileTheHandlerWaits(Protocol protocol) {
        Exchange exchange;
        try (var _ = Curl.call(protocol, site.server.url(protocol, "/hold"))) {
            exchange = site.awaitHeld();
        }
        site.awaitAllEnded();
        assertThat(TransportFixture.onLoop(exchange, exchange.outcome()::endCause))
                .hasMessage("the client left");
    }

    @EveryProtocol
    void limitsTheNumberOfFields(Protocol protocol) {
        assertThat(site.server.get(protocol, "/", fields(90)).status()).isEqualTo(200);
        assertThat(site.server.get(protocol, "/", fields(101)).status()).isEqualTo(400);
    }

    @EveryProtocol
    void refusesAnInvalidHost(Protocol protocol) {
        for (String host : List.of("user@site", "site:http", "[unix:/run/private.sock]")) {
            int handled = site.handled.get();
            var reply = site.server.get(protocol, "/", "-H", "Host: " + host);
            // Netty's HTTP/3 codec itself resets a stream whose authority names a user (RFC 9114, 4.3.1).
            if (protocol == Protocol.H3 && host.contains("@"))
                assertThat(reply.clientError()).contains("reset");
            else assertThat(reply.status()).as(host).isEqualTo(400);
            assertThat(site.handled).hasValue(handled);
        }
    }

    @EveryProtocol
    void survivesLoad(Protocol protocol) {
        if (protocol == Protocol.H3) {
            String log = Ngtcp2.run(site.server.url(protocol, "/pieces"), "--nstreams=600", "--no-quic-dump");
            assertThat(log.lines().filter(line -> line.contains("[:status: 200]")))
                    .hasSize(600);
            return;
        }
        String shape = protocol.isHttp2() ? "-m50" : "--h1";
        String output = Programs.run("h2load", "-n600", "-c3", shape, site.server.url(protocol, "/pieces"))
                .orFail();
        assertThat(output).contains("600 succeeded", "600 2xx");
    }

    private static String[] fields(int count) {
        return IntStream.range(0, count).mapToObj(i -> "-Hx-" + i + ": y").toArray(String[]::new);
    }

    private static Reply upload(Protocol protocol, String path, String file, String... more) {
        Stream<String> data = Stream.of("--data-binary", "@" + folder.resolve(file));
        return site.server.get(
                protocol, path, Stream.concat(data, Stream.of(more)).toArray(String[]::new));
    }
}
