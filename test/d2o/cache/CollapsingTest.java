package d2o.cache;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Requests that miss at the same time. */
class CollapsingTest extends CacheFixture {
    private static final IntFunction<String> USER = number -> "x-user: " + number;

    @Test
    void oneFetchStreamsToAllAndOutlivesTheClientThatBeganIt() throws Exception {
        var head = new CountDownLatch(1);
        var rest = new CountDownLatch(1);
        var page = origin.add(asked -> {
            head.await();
            asked.connection()
                    .send("HTTP/1.1 200 OK\r\nconnection: close\r\n" + FRESH + "\r\ncontent-length: 10\r\n\r\n01234");
            rest.await();
            asked.connection().send("56789");
        });
        RawConnection first = client.send("GET", page.path());
        page.awaitFetches(1);
        first.reset();
        awaitOpenRequests(page.path(), 0);
        List<RawConnection> waiting = new ArrayList<>(sendAtOnce(page.path(), 6, USER));
        head.countDown();
        waiting.add(client.send("GET", page.path()));
        for (RawConnection connection : waiting) {
            assertThat(connection.readHeadReply().header("cache-status")).endsWith("collapsed");
            assertThat(connection.readBytes(5)).asString().isEqualTo("01234");
        }
        waiting.removeFirst().reset();
        RawConnection part = client.send("GET", page.path(), "range: bytes=3-6");
        assertThat(part.readHeadReply().status()).isEqualTo(206);
        rest.countDown();
        assertThat(part.readBytes(4)).asString().isEqualTo("3456");
        part.close();
        for (RawConnection connection : waiting) {
            assertThat(connection.readBytes(5)).asString().isEqualTo("56789");
            connection.close();
        }
        assertThat(client.body(page.path())).isEqualTo("0123456789");
        assertThat(page.fetches()).isEqualTo(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"cache-control: private, max-age=60", "cache-control: no-store", "set-cookie: a=b"})
    void eachUserGetsAResponseThatCannotBeShared(String field) {
        var go = new CountDownLatch(1);
        var page = origin.add(asked -> {
            go.await();
            asked.reply(200, asked.header("x-user"), field, FRESH);
        });
        List<RawConnection> users = sendAtOnce(page.path(), 5, USER);
        go.countDown();
        assertThat(CacheClient.replies(users)).extracting(Reply::body).containsExactly("0", "1", "2", "3", "4");
        assertThat(client.body(page.path(), "x-user: 5")).isEqualTo("5");
    }

    /** The origin answers a batch only once it has all of its requests, so any queue would hang the test. */
    @ParameterizedTest
    @CsvSource({"200,cache-control: no-store", "200,cache-control: max-age=0", "200,etag: \"a\"", "500,x-a: b"})
    void responsesThatCannotBeSharedNeverQueue(int status, String field) {
        var go = new CountDownLatch(1);
        var restOfFirstBatch = new CountDownLatch(19);
        var secondBatch = new CountDownLatch(20);
        var page = origin.add(asked -> {
            if (asked.number() > 40) {
                asked.reply(200, "cacheable", FRESH);
                return;
            }
            CountDownLatch batch = asked.number() == 1 ? go : asked.number() <= 20 ? restOfFirstBatch : secondBatch;
            if (asked.number() > 1) batch.countDown();
            batch.await();
            asked.reply(status, asked.header("x-user"), field);
        });
        List<RawConnection> first = sendAtOnce(page.path(), 20, USER);
        go.countDown();
        assertThat(CacheClient.replies(first)).extracting(Reply::body).doesNotHaveDuplicates();
        List<RawConnection> second = IntStream.range(0, 20)
                .mapToObj(user -> client.send("GET", page.path(), USER.apply(user)))
                .toList();
        assertThat(CacheClient.replies(second)).extracting(Reply::body).doesNotHaveDuplicates();
        client.get(page.path());
        assertThat(client.body(page.path())).isEqualTo("cacheable");
        assertThat(page.fetches()).isEqualTo(41);
    }

    @Test
    void makesOneFetchForEachVariant() {
        var go = new CountDownLatch(1);
        var page = origin.add(asked -> {
            go.await();
            asked.reply(200, asked.header("x-lang"), FRESH, "vary: x-lang");
        });
        List<RawConnection> users = sendAtOnce(page.path(), 9, user -> "x-lang: " + user % 3);
        go.countDown();
        assertThat(CacheClient.replies(users)).extracting(Reply::body).containsExactly("012012012".split(""));
        assertThat(page.fetches()).isEqualTo(3);
    }

    @Test
    void aLateRequestJoinsTheVariantThatIsArriving() {
        var rest = new CountDownLatch(1);
        var page = origin.add(asked -> {
            asked.beginChunks(FRESH, "vary: accept-encoding");
            rest.await();
            List.of("page", "").forEach(asked::chunk);
        });
        try (var first = client.send("GET", page.path())) {
            first.readHeadReply();
            try (var late = client.send("GET", page.path())) {
                assertThat(late.readHeadReply().header("cache-status")).endsWith("collapsed");
                rest.countDown();
                assertThat(late.readChunkedBody()).asString().isEqualTo("page");
            }
        }
    }

    @Test
    void allWhoWaitShareTheFailureOfTheFetch() {
        var go = new CountDownLatch(1);
        var page = origin.add(_ -> go.await());
        List<RawConnection> users = sendAtOnce(page.path(), 5, USER);
        go.countDown();
        assertThat(CacheClient.replies(users)).extracting(Reply::status).containsOnly(502);
        assertThat(page.fetches()).isEqualTo(1);
    }

    @Test
    void aCutBodyIsNeitherStoredNorShownAsWhole() {
        var cut = new CountDownLatch(1);
        var page = origin.add(asked -> {
            asked.beginChunks(FRESH);
            asked.chunk("v" + asked.number());
            if (asked.number() == 1) cut.await();
            else asked.chunk("");
        });
        try (var first = client.send("GET", page.path());
                var second = client.send("GET", page.path())) {
            List.of(first, second).forEach(RawConnection::readHeadReply);
            cut.countDown();
            for (var connection : List.of(first, second)) {
                assertThat(connection.readToEnd()).doesNotEndWith("0\r\n\r\n");
            }
        }
        assertThat(client.body(page.path())).isEqualTo("v2");
    }

    @Test
    void aResponseThatOutgrowsTheBoundStreamsThroughToAll() {
        var go = new CountDownLatch(1);
        String text = IntStream.range(0, MAX_RESPONSE_BYTES)
                .mapToObj(Integer::toString)
                .collect(Collectors.joining());
        var file = origin.add(asked -> {
            asked.beginChunks(FRESH);
            go.await();
            asked.chunk(text);
            asked.chunk("");
        });
        List<CompletableFuture<Reply>> downloads = IntStream.range(0, 3)
                .mapToObj(_ -> server.getAsync(Protocol.HTTP1, file.path()))
                .toList();
        awaitOpenRequests(file.path(), 3);
        go.countDown();
        for (var download : downloads)
            assertThat(download.join().body().equals(text)).isTrue();
        assertThat(file.fetches()).isEqualTo(1);
        assertThat(server.get(Protocol.HTTP1, file.path()).bytes()).hasSize(text.length());
        assertThat(file.fetches()).isEqualTo(2);
    }

    @Test
    void anEndlessResponseEndsWithItsLastReader() throws Exception {
        var hungUp = new CountDownLatch(1);
        var stream = origin.add(asked -> {
            asked.beginChunks(FRESH);
            try {
                while (true) asked.chunk("x".repeat(50_000));
            } finally {
                hungUp.countDown();
            }
        });
        try (var reader = client.send("GET", stream.path())) {
            reader.readBytes(3 * MAX_RESPONSE_BYTES);
        }
        assertThat(hungUp.await(Await.LIMIT.toSeconds(), TimeUnit.SECONDS)).isTrue();
    }

    @Test
    void servesTheStaleCopyWhileOneFetchRevalidatesIt() {
        var go = new CountDownLatch(1);
        var page = origin.add(asked -> {
            if (asked.number() > 1) go.await();
            String age = "age: " + (asked.number() == 1 ? 700 : 0);
            asked.reply(200, "v" + asked.number(), FRESH + ", stale-while-revalidate=600", age);
        });
        for (int request = 0; request < 5; request++)
            assertThat(client.body(page.path())).isEqualTo("v1");
        go.countDown();
        Await.until("the new content", () -> client.body(page.path()).equals("v2"));
        assertThat(page.fetches()).isEqualTo(2);
    }
}
