package d2o.upstream;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.testing.Await;
import d2o.testing.MockBackend;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import d2o.upstream.NamedBackend.Fault;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BackendChoiceTest {
    private static final byte[] NO_BODY = {};

    @AutoClose
    private final NamedBackend a = new NamedBackend("a");

    @AutoClose
    private final NamedBackend b = new NamedBackend("b");

    @AutoClose
    private final NamedBackend c = new NamedBackend("c");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            path             | /KEY?x=N     | x-n: N
            path-and-query   | /?KEY        | x-n: N
            {query: id}      | /?xid=N&id=KEY | x-n: N
            {header: X-User} | /N           | x-user: KEY
            {cookie: sid}    | /N           | cookie: xsid=N; sid=KEY
            client-address   | /N           | x-forwarded-for: 203.0.113.N, 192.0.2.KEY
            """)
    void requestsWithOneKeyReachOneBackend(String key, String target, String field) {
        try (var gateway = new Gateway(
                "num-threads: 2\ntrusted-proxies: loopback",
                "{backends: [%s, %s, %s], hash-key: " + key + "}",
                a,
                b,
                c)) {
            IntFunction<List<String>> round =
                    noise -> answers(50, user -> gateway.get(fill(target, user, noise), fill(field, user, noise)));
            assertThat(round.apply(1)).contains("a", "b", "c").isEqualTo(round.apply(2));
        }
    }

    @Test
    void aBackendThatLeavesMovesOnlyItsOwnKeysAndWeightsCount() {
        try (var gateway = Gateway.to("{backends: [%s, %s, {url: %s, weight: 8}], hash-key: path}", a, b, c)) {
            List<String> before = answers(200, key -> gateway.get("/" + key));
            assertThat(Collections.frequency(before, "c")).isBetween(125, 190);
            gateway.reload("{backends: [{url: %s, weight: 8}, %s], hash-key: path}", c, a);
            List<String> after = answers(200, key -> gateway.get("/" + key));
            for (int key = 0; key < 200; key++) {
                if (!before.get(key).equals("b")) assertThat(after.get(key)).isEqualTo(before.get(key));
            }
        }
    }

    @Test
    void requestsWithoutTheKeyAreBalancedAsUsual() {
        try (var gateway = Gateway.to("{backends: [%s, %s], hash-key: {cookie: sid}}", a, b)) {
            assertThat(gateway.answers(4)).isEqualTo("abab");
        }
    }

    @Test
    void aBackupServesOnlyWhileNoOtherBackendCan() {
        String upstream = "{backends: [{url: %s, backup: ON}, %s], health: {path: /up, interval: 0.02, timeout: 60}}";
        try (var gateway = Gateway.to(upstream, a, b)) {
            assertThat(gateway.answers(3)).isEqualTo("bbb");
            b.fault = Fault.CLOSES;
            assertThat(gateway.answers(1)).isEqualTo("a");
            b.fault = Fault.NONE;
            b.probeStatus = 500;
            gateway.await("State", "up", "down");
            assertThat(gateway.answers(3)).isEqualTo("aaa");
            b.probeStatus = 200;
            gateway.await("State", "up", "up");
            assertThat(gateway.answers(3)).isEqualTo("bbb");
        }
    }

    @Test
    void pastTheLimitRequestsOfAllLoopsQueueInOrderAndTheRestAreRefused() {
        a.fault = Fault.WAITS;
        String upstream = "{backends: [%s], max-requests: 1, queue: {length: 3, timeout: 60}}";
        try (var gateway = new Gateway("num-threads: 3", upstream, a)) {
            List<RawConnection> clients = new ArrayList<>();
            for (int i = 0; i < 4; i++) {
                clients.add(gateway.open("POST", "/" + i, new byte[1]));
                gateway.await("Open", "1");
                gateway.await("Queued", "" + i);
            }
            Reply refused = gateway.get("/");
            assertThat(refused.status()).isEqualTo(503);
            assertThat(refused.body()).isEqualTo("all backends are busy");
            clients.remove(1).reset();
            gateway.await("Queued", "2");
            gateway.reload(upstream, a);
            clients.add(gateway.open("POST", "/4", new byte[1]));
            gateway.await("Queued", "3");
            assertThat(a.received).hasSize(1);
            a.answers.release(4);
            for (RawConnection client : clients) {
                try (client) {
                    assertThat(client.readReply().body()).isEqualTo("a");
                }
            }
            assertThat(a.received).map(request -> request.head().split(" ")[1]).containsExactly("/0", "/2", "/3", "/4");
            gateway.await("Open", "0");
        }
    }

    @Test
    void aRequestWaitsOnlyAsLongAsTheQueueAllowsAndAClientThatLeavesFreesItsPlace() {
        a.fault = Fault.STAYS_SILENT;
        try (var gateway = Gateway.to("{backends: [%s], max-requests: 1, queue: {timeout: 0.05}}", a)) {
            try (var holder = gateway.open("GET", "/", NO_BODY)) {
                Await.until("the first request", () -> a.received.size() == 1);
                assertThat(gateway.get("/").status()).isEqualTo(503);
                assertThat(gateway.server.errorLog()).contains("none had room within 50 ms");
                holder.reset();
            }
            gateway.await("Open", "0");
            a.fault = Fault.NONE;
            assertThat(gateway.answers(1)).isEqualTo("a");
            assertThat(gateway.column("Failures")).containsExactly("0");
        }
    }

    @Test
    void manyClientsOnManyLoopsNeverExceedTheLimitOrGetStuck() {
        AtomicInteger open = new AtomicInteger();
        AtomicInteger most = new AtomicInteger();
        try (var counting = MockBackend.start(connection -> {
                    while (true) {
                        connection.readHead();
                        most.accumulateAndGet(open.incrementAndGet(), Math::max);
                        Thread.yield();
                        open.decrementAndGet();
                        connection.send("HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\nx");
                    }
                });
                var gateway = new Gateway(
                        "num-threads: 4",
                        "{backends: ['" + counting.url("/") + "'], max-requests: 2, queue: {timeout: 60}}")) {
            List<CompletableFuture<String>> clients = IntStream.range(0, 16)
                    .mapToObj(_ -> CompletableFuture.supplyAsync(() -> gateway.answers(40), Thread::startVirtualThread))
                    .toList();
            assertThat(clients).map(CompletableFuture::join).containsOnly("x".repeat(40));
            assertThat(most.get()).isBetween(1, 2);
        }
    }

    @Test
    void aWebSocketHoldsItsPlaceUntilItClosesAndMayEndInSilence() {
        String upgrade = "connection: upgrade\r\nupgrade: websocket";
        try (var backend = MockBackend.start(connection -> {
                    connection.readHead();
                    connection.send("HTTP/1.1 101 Switching Protocols\r\n" + upgrade + "\r\n\r\n");
                    connection.awaitClose();
                });
                var gateway = new Gateway(
                        "proxy.websocket: ON",
                        "{backends: ['" + backend.url("/") + "'], max-requests: 1, queue: OFF}")) {
            try (var socket = gateway.open("GET", "/", NO_BODY, upgrade)) {
                assertThat(socket.readHeadReply().status()).isEqualTo(101);
                assertThat(gateway.get("/").status()).isEqualTo(503);
                socket.reset();
            }
            gateway.await("Open", "0");
            try (var socket = gateway.open("GET", "/hasty", NO_BODY, upgrade)) {
                assertThat(socket.readHeadReply().status()).isEqualTo(101);
                socket.awaitClose();
            }
            gateway.await("Open", "0");
            assertThat(gateway.column("Requests")).containsExactly("2");
            assertThat(gateway.column("Failures")).containsExactly("0");
        }
    }

    @Test
    void bothBasesComeBeforeThePathAndLeaveARedirect() {
        try (var backend = MockBackend.start(connection -> {
                    String host = connection.readHead().lines().toList().get(1).substring("host: ".length());
                    connection.send("HTTP/1.0 302 X\r\nlocation: http://" + host + "/v1/shop/cart\r\n\r\n");
                });
                var server = TestServer.withPaths(
                        "upstreams: {app: '" + backend.url("/v1") + "'}",
                        "/store: {proxy.reverse.url: 'upstream://app/shop/'}")) {
            assertThat(server.get(HTTP1, "/store/a%2Fb?q").header("location"))
                    .isEqualTo(server.url(HTTP1, "/store/cart"));
            assertThat(backend.requests().getFirst()).startsWith("GET /v1/shop/a%2Fb?q ");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {apq: []}                                                | there is no upstream "app"; did you mean "apq"?
            {App: []}                                                | a name of lower-case letters
            {app: [], app: []}                                       | is defined twice
            {app: {health: {path: /up}}}                             | "backends" is missing
            {app: ["upstream://app"]}                                | must start with http://
            {app: {backends: [], helth: {path: /up}}}                | did you mean "health"?
            {app: {backends: [], health: {path: up}}}                | a path that starts with a slash
            {app: {backends: [], health: {path: /, interval: 0}}}    | at least 0.001 seconds
            {app: {backends: [], retry: {on: [5xx]}}}                | error, timeout, or a status between 400 and 599
            {app: {backends: [], retry: {tries: 0}}}                 | between 1 and 16
            {app: {backends: [], ejection: {time: 5, max-time: 1}}}  | at least as long as
            {app: {backends: [], queue: {length: 5}}}                | set max-requests too
            {app: {backends: [], hash-key: cookie}}                  | or a mapping of header, cookie or query
            {app: {backends: [], hash-key: {cookie: a, header: b}}}  | give one of
            """)
    void aBadValueSaysWhatIsWanted(String upstreams, String message) {
        assertThatThrownBy(() ->
                        TestServer.withPaths("upstreams: " + upstreams, "/: {proxy.reverse.url: 'upstream://app'}"))
                .hasMessageContaining(message);
    }

    private static List<String> answers(int keys, IntFunction<Reply> ask) {
        return IntStream.range(0, keys).mapToObj(ask).map(Reply::body).toList();
    }

    private static String fill(String template, int key, int noise) {
        return template.replace("KEY", "" + key).replace("N", "" + noise);
    }
}
