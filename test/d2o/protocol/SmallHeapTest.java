package d2o.protocol;

import static d2o.protocol.SmallHeapServer.head;
import static d2o.protocol.http2.FrameClient.END_HEADERS;
import static d2o.protocol.http2.FrameClient.END_STREAM;
import static d2o.protocol.http2.FrameClient.MAX_FRAME;
import static d2o.protocol.http2.FrameClient.frame;
import static d2o.protocol.http2.FrameClient.int32;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE;
import static io.netty.handler.codec.http2.Http2Error.ENHANCE_YOUR_CALM;
import static io.netty.handler.codec.http2.Http2Error.REFUSED_STREAM;
import static io.netty.handler.codec.http2.Http2FrameTypes.CONTINUATION;
import static io.netty.handler.codec.http2.Http2FrameTypes.DATA;
import static io.netty.handler.codec.http2.Http2FrameTypes.GO_AWAY;
import static io.netty.handler.codec.http2.Http2FrameTypes.HEADERS;
import static io.netty.handler.codec.http2.Http2FrameTypes.PING;
import static io.netty.handler.codec.http2.Http2FrameTypes.RST_STREAM;
import static io.netty.handler.codec.http2.Http2FrameTypes.SETTINGS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import d2o.protocol.http2.FrameClient;
import d2o.testing.Await;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import java.io.ByteArrayOutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each limit refuses its client within a heap of 256 MB, and another client is served meanwhile. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SmallHeapTest {
    private static final int STREAMS = 100;

    @AutoClose
    static final SmallHeapServer SERVER = new SmallHeapServer();

    /** They connect first and are looked at last, so that no test has to wait for a timeout. */
    private static Laggards laggards;

    private final List<RawConnection> opened = new ArrayList<>();

    private record Laggards(List<RawConnection> idle, RawConnection head, RawConnection body, RawConnection reader) {}

    @BeforeAll
    static void startTheClocks() {
        laggards = new Laggards(
                Stream.generate(SERVER::connect).limit(1000).toList(),
                SERVER.connect(),
                SERVER.connect(),
                SERVER.connect());
        laggards.head().send("GET / HTTP/1.1\r\nhost: si");
        laggards.body().send(head("POST", "/read", "content-length: 10") + "half");
        laggards.reader().send(head("GET", "/files/large.txt"));
    }

    @AfterEach
    void theServerIsUnharmed() {
        opened.forEach(RawConnection::reset);
        Await.until("a free Fiber", () -> SERVER.get("/").status() == 200);
        assertThat(SERVER.log()).doesNotContain("OutOf", "Exception");
    }

    /** Every member stays within the limits of one connection, and together they ask for more than the heap. */
    static Stream<Arguments> crowds() {
        String longLine = "GET / HTTP/1.1\r\nfiller: " + "x".repeat(400_000);
        String crumb = "c=" + "x".repeat(3900);
        return Stream.of(
                crowd("unfinished heads", 700, wire -> wire.send(longLine)),
                crowd("unfinished header blocks", 700, SmallHeapTest::sendUnfinishedBlock),
                crowd("unread uploads", 50, SmallHeapTest::sendUnreadUploads),
                crowd("unread HTTP/1 responses", 300, wire -> wire.send(head("GET", "/large"))),
                crowd("unread Ruby responses", 30, wire -> askAndTakeNothing(wire, 10, "/large")),
                crowd("unread files", 170, wire -> askAndTakeNothing(wire, STREAMS, "/files/large.txt")),
                crowd("unread proxied responses", 60, wire -> askAndTakeNothing(wire, 20, "/backend/large")),
                crowd("unread inflated files", 20, wire -> askAndTakeNothing(wire, STREAMS, "/files/bomb")),
                crowd(
                        "heads that HPACK multiplies",
                        170,
                        wire -> askAndTakeNothing(
                                wire,
                                STREAMS,
                                "/files/small.txt",
                                "cookie",
                                crumb,
                                "cookie",
                                crumb,
                                "cookie",
                                crumb,
                                "cookie",
                                crumb)));
    }

    @ParameterizedTest
    @MethodSource("crowds")
    void dropsTheLargestOfACrowd(int size, Consumer<RawConnection> member) {
        long dropped = SERVER.counter("connections.memory-closed");
        RawConnection bystander = connect();
        for (int i = 0; i < size; i++) {
            untilDropped(() -> member.accept(connect()));
            bystander.send(head("GET", "/files/small.txt"));
            assertThat(bystander.readReply().status()).isEqualTo(200);
        }
        Await.until("a dropped connection", () -> SERVER.counter("connections.memory-closed") > dropped);
        SERVER.awaitLog("max-client-memory is used up");
    }

    @Test
    void keepsUploadsOnDiskOnceMemoryIsTight() {
        long dropped = SERVER.counter("connections.memory-closed");
        byte[] body = new byte[999_999];
        List<RawConnection> uploaders =
                Stream.generate(this::connect).limit(100).toList();
        for (RawConnection uploader : uploaders) {
            uploader.send(head("POST", "/keep", "content-length: 999999"));
            uploader.send(body);
            assertThat(uploader.readHeadReply().status()).isEqualTo(200);
        }
        assertThat(SERVER.counter("connections.memory-closed")).isEqualTo(dropped);
    }

    @Test
    void stopsCompressingOnceMemoryIsTight() {
        FrameClient client = askAndTakeNothing(connect(), STREAMS, "/compressed/large.txt", "accept-encoding", "br");
        assertThat(streams(STREAMS)
                        .mapToObj(stream -> client.await(HEADERS, stream).field("content-encoding")))
                .containsOnly("br", "null");
        SERVER.assertServesOthers();
    }

    @ParameterizedTest
    @CsvSource({"420000, 1, larger than 417792 bytes", "1, 101, more than 100 header fields"})
    void refusesAHeadBeforeItEnds(int valueBytes, int fields, String reason) {
        RawConnection client = connect();
        client.send("GET / HTTP/1.1\r\nhost: site\r\n" + ("a: " + "x".repeat(valueBytes) + "\r\n").repeat(fields));
        Reply reply = client.readReply();
        assertThat(reply.status()).isEqualTo(400);
        assertThat(reply.body()).contains(reason);
        SERVER.assertServesOthers();
    }

    @Test
    void anIdleConnectionKeepsNothingOfALargeHead() {
        long dropped = SERVER.counter("connections.memory-closed");
        String large = head("GET", "/files/small.txt", "filler: " + "x".repeat(400_000));
        for (int i = 0; i < 200; i++) {
            RawConnection client = connect();
            client.send(large);
            assertThat(client.readReply().status()).isEqualTo(200);
        }
        assertThat(SERVER.counter("connections.memory-closed")).isEqualTo(dropped);
    }

    @Test
    void takesABodyLargerThanTheHeapAndRefusesOnePastTheLimit() {
        RawConnection client = connect();
        client.send(head("POST", "/read", "content-length: " + (300 << 20)));
        byte[] mebibyte = new byte[1 << 20];
        for (int i = 0; i < 300; i++) client.send(mebibyte);
        assertThat(client.readReply().status()).isEqualTo(200);
        client.send(head("POST", "/read", "content-length: " + ((1 << 30) + 1)));
        assertThat(client.readReply().status()).isEqualTo(413);
        SERVER.assertServesOthers();
    }

    @Test
    void refusesAStreamTooMany() {
        FrameClient client = askAndTakeNothing(connect(), STREAMS + 1, "/sleep");
        assertThat(client.await(RST_STREAM, 2 * STREAMS + 1).error()).isEqualTo(REFUSED_STREAM);
        SERVER.assertServesOthers();
    }

    @Test
    void sendsAwayAClientThatResetsStreamAfterStream() {
        FrameClient client = FrameClient.over(connect());
        var burst = new ByteArrayOutputStream();
        streams(1000).forEach(stream -> {
            burst.writeBytes(frame(HEADERS, END_STREAM | END_HEADERS, stream, client.request("GET", "/sleep")));
            burst.writeBytes(frame(RST_STREAM, 0, stream, int32(0)));
        });
        client.wire.send(burst.toByteArray());
        SERVER.assertServesOthers();
        assertThat(client.await(GO_AWAY, 0).error()).isEqualTo(ENHANCE_YOUR_CALM);
    }

    @ParameterizedTest
    @ValueSource(bytes = {PING, SETTINGS})
    void dropsAClientThatNeverReadsItsAcknowledgements(byte type) {
        FrameClient client = FrameClient.over(connect());
        var burst = new ByteArrayOutputStream();
        for (int i = 0; i < 5000; i++) burst.writeBytes(frame(type, 0, 0, new byte[type == PING ? 8 : 0]));
        long calmed = SERVER.counter("http2-errors.enhance-your-calm");
        untilDropped(() -> {
            for (int i = 0; i < 20; i++) client.wire.send(burst.toByteArray());
        });
        SERVER.assertServesOthers();
        Await.until("the refusal", () -> SERVER.counter("http2-errors.enhance-your-calm") > calmed);
    }

    @Test
    void refusesAHeadThatHpackWouldBlowUp() {
        FrameClient client = FrameClient.over(connect());
        var block = new ByteArrayOutputStream();
        block.writeBytes(client.request("GET", "/", "cookie", "x".repeat(4000)));
        int newestEntry = 0x80 | 62;
        for (int i = 0; i < 100_000; i++) block.write(newestEntry);
        client.headers(1, END_STREAM, block.toByteArray());
        assertThat(client.status(1)).isEqualTo("431");
        SERVER.assertServesOthers();
    }

    @ParameterizedTest
    @CsvSource({"100, 0-0, 206", "101, 0-0, 200", "2, 0-, 200"})
    void sendsTheWholeFileInPlaceOfCostlyRanges(int count, String range, int status) {
        Reply reply = SERVER.get("/files/large.txt", "range: bytes=" + range + ("," + range).repeat(count - 1));
        assertThat(reply.status()).isEqualTo(status);
        assertThat(reply.bytes().length).isLessThanOrEqualTo(SmallHeapServer.LARGE_BYTES);
    }

    @Test
    void answersADeepPipelineNoFasterThanItIsRead() {
        RawConnection client = connect();
        int depth = 300;
        client.send(head("GET", "/large").repeat(depth));
        SERVER.assertServesOthers();
        for (int i = 0; i < depth; i++)
            assertThat(client.readReply().bytes().length).isEqualTo(SmallHeapServer.LARGE_BYTES);
    }

    @Test
    void hasNoMoreFibersThanTheHeapCanHold() {
        long refused = SERVER.counter("status-errors.503");
        for (int i = 0; i < 80; i++) askAndTakeNothing(connect(), STREAMS, "/sleep");
        Await.until("most to be refused", () -> SERVER.counter("status-errors.503") - refused > 6000);
        assertThat(SERVER.get("/files/small.txt").status()).isEqualTo(200);
    }

    @Test
    void refusesWhatNeedsAConnectionTooManyToABackend() {
        long refused = SERVER.counter("status-errors.503");
        for (int i = 0; i < 10; i++) askAndTakeNothing(connect(), STREAMS, "/backend/silent");
        int surplus = 10 * STREAMS - SmallHeapServer.BACKEND_CONNECTIONS;
        Await.until("the surplus to be refused", () -> SERVER.counter("status-errors.503") - refused >= surplus);
        assertThat(SERVER.get("/backend/silent").body()).contains("too many connections");
        SERVER.assertServesOthers();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "/nested,1 | max_depth of 5",
                "/hello,5000 | max_includes of 100",
                "/backend/bomb,1 | larger than 1048576 bytes",
                "/large,20 | max_page_bytes"
            })
    void breaksOffAPageThatIncludesTooMuch(String query, String reason) {
        RawConnection client = connect();
        client.send(head("GET", "/page?" + query, "connection: close"));
        SERVER.assertServesOthers();
        assertThatThrownBy(client::readReply).isInstanceOf(UncheckedIOException.class);
        SERVER.awaitLog(reason);
    }

    @Test
    void keepsItsConfigWhenTheNewOneExplodes() {
        SERVER.reloadWith(IntStream.range(1, 40)
                .mapToObj(level -> "  - &a%d [*a%d, *a%<d]\n".formatted(level, level - 1))
                .collect(Collectors.joining("", "stash:\n  - &a0 x\n", "")));
        SERVER.awaitLog("expands to more than 2000000 values");
        SERVER.reloadWith("stash: !file SELF");
        SERVER.awaitLog("includes itself");
        SERVER.assertServesOthers();
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void hasDroppedThoseWhoKeptItWaiting() {
        opened.addAll(laggards.idle());
        opened.addAll(List.of(laggards.head(), laggards.body(), laggards.reader()));
        assertThat(laggards.idle()).allMatch(RawConnection::isClosedByPeer);
        assertThat(laggards.head().isClosedByPeer()).isTrue();
        assertThat(laggards.body().readReply().status()).isEqualTo(408);
        Await.until("the send timeout", () -> SERVER.counter("connections.send-timeout") > 0);
        assertThat(laggards.reader().readToEnd().length()).isLessThan(SmallHeapServer.LARGE_BYTES);
    }

    private RawConnection connect() {
        opened.add(SERVER.connect());
        return opened.getLast();
    }

    private static Arguments crowd(String name, int size, Consumer<RawConnection> member) {
        return argumentSet(name, size, member);
    }

    private static void untilDropped(Runnable sending) {
        try {
            sending.run();
        } catch (UncheckedIOException dropped) {
            // That is the server's right, and the tests go by its counters.
        }
    }

    private static IntStream streams(int count) {
        return IntStream.range(0, count).map(i -> 2 * i + 1);
    }

    private static FrameClient askAndTakeNothing(RawConnection wire, int count, String path, String... fields) {
        FrameClient client = FrameClient.over(wire, SETTINGS_INITIAL_WINDOW_SIZE, 0);
        byte[] first = client.request("GET", path, fields);
        byte[] indexed = client.request("GET", path, fields);
        var burst = new ByteArrayOutputStream();
        streams(count)
                .forEach(stream -> burst.writeBytes(
                        frame(HEADERS, END_STREAM | END_HEADERS, stream, stream == 1 ? first : indexed)));
        wire.send(burst.toByteArray());
        return client;
    }

    private static void sendUnfinishedBlock(RawConnection wire) {
        FrameClient client = FrameClient.over(wire);
        client.send(HEADERS, 0, 1, client.request("GET", "/"));
        for (int i = 0; i < 24; i++) client.send(CONTINUATION, 0, 1, new byte[MAX_FRAME]);
    }

    private static void sendUnreadUploads(RawConnection wire) {
        FrameClient client = FrameClient.over(wire);
        streams(STREAMS).forEach(stream -> {
            client.post(stream, "/sleep");
            for (int i = 0; i < 4; i++) client.send(DATA, 0, stream, new byte[15_000]);
        });
    }
}
