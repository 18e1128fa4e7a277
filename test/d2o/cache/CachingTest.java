package d2o.cache;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.EveryProtocol;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is stored, for whom, and for how long. */
class CachingTest extends CacheFixture {
    @EveryProtocol
    void answersFromTheStoreWithATrueAge(Protocol protocol) {
        var page = origin.counting(FRESH, "age: 100", "surrogate-key: a");
        Reply miss = server.get(protocol, page.path());
        Reply hit = server.get(protocol, page.path());
        assertThat(miss.header("cache-status")).isEqualTo("d2o; fwd=uri-miss; stored");
        assertThat(hit.body()).isEqualTo("v1");
        assertThat(hit.headers("age")).hasSize(1);
        long age = Long.parseLong(hit.header("age"));
        assertThat(age).isGreaterThanOrEqualTo(100);
        assertThat(hit.header("cache-status")).isEqualTo("d2o; hit; ttl=" + (600 - age));
        assertThat(hit.header("surrogate-key")).isNull();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cache-control: s-maxage=600, max-age=0                               | true
            expires: Fri, 01 Jan 2100 00:00:00 GMT                               | true
            last-modified: Wed, 01 Jan 2020 00:00:00 GMT                         | true
            cache-control: no-store & cdn-cache-control: max-age=600             | true
            cache-control: no-cache & surrogate-control: max-age=600+60          | true
            cache-control: max-age=600, no-store, must-understand                | true
            x-nothing: said                                                      | false
            expires: 0                                                           | false
            cache-control: max-age=600 & age: 600                                | false
            cache-control: max-age=600, private                                  | false
            cache-control: max-age=600, no-cache                                 | false
            cache-control: max-age=600 & cdn-cache-control: private              | false
            cache-control: max-age=600 & surrogate-control: no-store             | false
            cache-control: private & surrogate-control: max-age=600              | false
            surrogate-control: max-age=600;another                               | false
            cache-control: public, max-age=600 & set-cookie: a=b                 | false
            cache-control: max-age=600 & vary: *                                 | false
            cache-control: max-age=600 & vary: X-Forwarded-For                   | false
            """)
    void reusesWhatTheResponseAllows(String fields, boolean reused) {
        var page = origin.counting(fields.split(" & "));
        client.get(page.path());
        assertThat(client.body(page.path())).isEqualTo(reused ? "v1" : "v2");
    }

    @Test
    void keepsHostsQueriesAndSchemesApart() {
        var page = origin.counting(FRESH);
        assertThat(client.body(page.path())).isEqualTo("v1");
        assertThat(client.body(page.path(), "host: other.test")).isEqualTo("v2");
        assertThat(client.body(page.path() + "?a")).isEqualTo("v3");
        assertThat(server.get(Protocol.H2, page.path(), "-H", "host: shop.test").body())
                .isEqualTo("v4");
        assertThat(client.body("/off" + page.path())).isEqualTo("v5");
        assertThat(client.body("/off" + page.path())).isEqualTo("v6");
    }

    @Test
    void givesACookieOnlyToTheClientThatItWasMadeFor() {
        var page = origin.add(asked -> {
            if (asked.number() == 1) asked.reply(200, "page", FRESH, "etag: \"a\"", "age: 700");
            else asked.reply(304, "", FRESH, "set-cookie: id=" + asked.number());
        });
        client.get(page.path());
        Reply revalidated = client.get(page.path());
        Reply hit = client.get(page.path());
        assertThat(revalidated.headers("set-cookie")).containsExactly("id=2");
        assertThat(hit.headers("set-cookie")).isEmpty();
        assertThat(List.of(revalidated.body(), hit.body())).containsOnly("page");
        assertThat(page.fetches()).isEqualTo(2);
    }

    @Test
    void storesAResponseWithoutTheFieldsThatItCallsPrivate() {
        var page = origin.counting("cache-control: max-age=600, private=\"set-cookie\"", "set-cookie: id=1");
        assertThat(client.get(page.path()).header("set-cookie")).isEqualTo("id=1");
        Reply hit = client.get(page.path());
        assertThat(hit.body()).isEqualTo("v1");
        assertThat(hit.header("set-cookie")).isNull();
    }

    @ParameterizedTest
    @CsvSource({
        "max-age=600,v2 v3 v2",
        "'public, max-age=600',v1 v1 v1",
        "s-maxage=600,v1 v1 v1",
        "'max-age=600, must-revalidate',v1 v1 v1"
    })
    void sharesTheAnswerToCredentialsOnlyIfItSaysSo(String control, String expected) {
        var page = origin.counting("cache-control: " + control);
        client.get(page.path(), "authorization: Bearer ann");
        assertThat(List.of(
                        client.body(page.path()),
                        client.body(page.path(), "authorization: Bearer bob"),
                        client.body(page.path())))
                .containsExactly(expected.split(" "));
    }

    @Test
    void keepsAVariantForEachValueThatVaryNames() {
        var page = origin.counting(FRESH, "vary: Accept-Language");
        for (int round = 0; round < 2; round++) {
            assertThat(client.body(page.path(), "accept-language: de, en")).isEqualTo("v1");
            assertThat(client.body(page.path(), "accept-language: DE,en")).isEqualTo("v1");
            assertThat(client.body(page.path(), "accept-language: fr")).isEqualTo("v2");
            assertThat(client.body(page.path(), "accept_language: fr")).isEqualTo("v3");
            assertThat(client.body(page.path())).isEqualTo("v4");
        }
    }

    @Test
    void storesNothingUnderAFieldThatTheOriginNeverSaw() {
        var page = origin.add(asked -> asked.reply(200, "in " + asked.header("x-lang"), FRESH, "vary: x-lang"));
        assertThat(client.body(page.path(), "x-lang: fr", "connection: x-lang")).isEqualTo("in ");
        assertThat(client.body(page.path(), "x-lang: fr")).isEqualTo("in fr");
    }

    @Test
    void mergesA304IntoTheStoredResponse() {
        var page = origin.add(asked -> {
            if (asked.number() == 1)
                asked.reply(200, "page", "cache-control: no-cache", "etag: \"a\"", "x-a: 1", "x-b: 1");
            else asked.reply(304, "", FRESH, "x-b: 2");
        });
        client.get(page.path());
        Reply revalidated = client.get(page.path(), "if-none-match: \"mine\"");
        assertThat(page.requests().getLast().header("if-none-match")).isEqualTo("\"a\"");
        assertThat(revalidated.header("cache-status")).isEqualTo("d2o; fwd=stale; fwd-status=304; stored");
        Reply hit = client.get(page.path());
        assertThat(List.of(hit.body(), hit.header("x-a"), hit.header("x-b"))).containsExactly("page", "1", "2");
        assertThat(page.fetches()).isEqualTo(2);
    }

    @Test
    void fetchesAnewWhenA304IsAboutAnotherVersion() {
        var page = origin.add(asked -> {
            String etag = "etag: \"" + asked.number() + "\"";
            if (asked.header("if-none-match").isEmpty()) asked.reply(200, "v" + asked.number(), etag);
            else asked.reply(304, "", etag);
        });
        client.get(page.path());
        assertThat(client.body(page.path())).isEqualTo("v3");
    }

    @Test
    void answersConditionsAndHeadItself() {
        var page = origin.counting(FRESH, "etag: \"a\"", "last-modified: Wed, 01 Jan 2020 00:00:00 GMT");
        assertThat(client.get(page.path(), "if-none-match: W/\"a\"").status()).isEqualTo(304);
        assertThat(client.get(page.path(), "if-none-match: \"b\"").body()).isEqualTo("v1");
        assertThat(client.get(page.path(), "if-modified-since: Thu, 02 Jan 2020 00:00:00 GMT")
                        .status())
                .isEqualTo(304);
        assertThat(client.ask("HEAD", page.path()).header("content-length")).isEqualTo("2");
        assertThat(page.fetches()).isEqualTo(1);
    }

    @Test
    void aHeadOnAColdCacheLeavesTheContentForAGet() {
        var page = origin.counting(FRESH);
        assertThat(client.ask("HEAD", page.path()).header("content-length")).isEqualTo("2");
        assertThat(client.body(page.path())).isEqualTo("v1");
    }

    @Test
    void aHeadForWhatCannotBeStoredStaysAHead() {
        var page = origin.counting("cache-control: private");
        client.get(page.path());
        assertThat(client.ask("HEAD", page.path()).header("content-length")).isEqualTo("2");
        assertThat(page.requests().getLast().head()).startsWith("HEAD ");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void cutsRangesFromTheWholeResponse(boolean chunked) {
        var file = origin.add(asked -> {
            if (!chunked) {
                asked.reply(200, "0123456789", FRESH, "etag: \"new\"");
                return;
            }
            asked.beginChunks(FRESH, "etag: \"new\"");
            List.of("01", "23456789", "").forEach(asked::chunk);
        });
        Reply start = client.get(file.path(), "range: bytes=0-3");
        assertThat(List.of(start.status(), start.body(), start.header("content-range")))
                .containsExactly(206, "0123", "bytes 0-3/10");
        assertThat(client.body(file.path())).isEqualTo("0123456789");
        assertThat(client.body(file.path(), "range: bytes=5-", "if-range: \"new\""))
                .isEqualTo("56789");
        Reply outdated = client.get(file.path(), "range: bytes=5-", "if-range: \"old\"");
        assertThat(List.of(outdated.status(), outdated.body())).containsExactly(200, "0123456789");
        assertThat(client.get(file.path(), "range: bytes=10-").status()).isEqualTo(416);
        assertThat(file.fetches()).isEqualTo(1);
    }

    @Test
    void leavesTheRangeOfAPrivateResponseToItsOrigin() {
        var file = origin.add(asked -> {
            if (asked.header("range").isEmpty()) asked.reply(200, "0123456789", "cache-control: private");
            else asked.reply(206, "01", "content-range: bytes 0-1/10");
        });
        for (int round = 0; round < 2; round++) {
            assertThat(client.body(file.path(), "range: bytes=0-1")).isEqualTo("01");
        }
        assertThat(file.fetches()).isEqualTo(3);
    }

    @Test
    void givesTheWholeOfALargeResponseWhoseOriginIgnoresRanges() {
        var file = origin.add(asked -> {
            asked.beginChunks(FRESH);
            List.of("x".repeat(MAX_RESPONSE_BYTES + 1), "").forEach(asked::chunk);
        });
        assertThat(client.get(file.path(), "range: bytes=0-1").bytes()).hasSize(MAX_RESPONSE_BYTES + 1);
        assertThat(file.fetches()).isEqualTo(2);
    }

    @Test
    void followsTheDirectivesOfARequest() {
        var page = origin.counting(FRESH, "age: 100");
        assertThat(client.get(page.path(), "cache-control: only-if-cached").status())
                .isEqualTo(504);
        assertThat(client.body(page.path(), "cache-control: no-store")).isEqualTo("v1");
        assertThat(client.body(page.path())).isEqualTo("v2");
        assertThat(client.body(page.path(), "cache-control: max-age=500")).isEqualTo("v2");
        assertThat(client.body(page.path(), "cache-control: max-age=50")).isEqualTo("v3");
        assertThat(client.body(page.path(), "cache-control: min-fresh=550")).isEqualTo("v4");
        assertThat(client.body(page.path(), "cache-control: no-cache")).isEqualTo("v5");
        assertThat(client.body(page.path())).isEqualTo("v5");
    }

    @Test
    void aSuccessfulChangeInvalidatesItsTargetAndLocation() {
        var list = origin.counting(FRESH);
        var item = origin.add(asked -> {
            if (asked.head().startsWith("GET")) asked.reply(200, "v" + asked.number(), FRESH);
            else asked.reply(asked.head().startsWith("PUT") ? 201 : 403, "", "location: " + list.path());
        });
        List.of(list, item).forEach(resource -> client.get(resource.path()));
        client.ask("DELETE", item.path());
        assertThat(List.of(client.body(item.path()), client.body(list.path()))).containsExactly("v1", "v1");
        client.ask("PUT", item.path(), "content-length: 0");
        assertThat(List.of(client.body(item.path()), client.body(list.path()))).containsExactly("v4", "v2");
    }

    @Test
    void servesAStaleCopyInPlaceOfAnErrorButNotOfA404() {
        var page = failingAfter("cache-control: max-age=1, stale-if-error=600");
        for (String detail : List.of("fwd-status=502", "detail=unreachable")) {
            Reply stale = client.get(page.path());
            assertThat(stale.body()).isEqualTo("page");
            assertThat(Long.parseLong(stale.header("age"))).isGreaterThanOrEqualTo(30);
            assertThat(stale.header("cache-status")).startsWith("d2o; fwd=stale; " + detail + "; ttl=-");
        }
        assertThat(client.get(page.path()).status()).isEqualTo(404);
        assertThat(client.get(page.path()).status()).isEqualTo(502);
        assertThat(server.errorLog()).contains("a stale response was served");
    }

    @ParameterizedTest
    @CsvSource({
        "'max-age=1, stale-if-error=600, must-revalidate',502 502",
        "max-age=1,502 200",
        "s-maxage=1,502 502",
        "'max-age=1, stale-if-error=5',502 502",
        "max-age=0,502 502"
    })
    void servesAStaleCopyOnlyWhereItAllowsThat(String control, String statuses) {
        var page = failingAfter("cache-control: " + control);
        assertThat(client.get(page.path()).status() + " "
                        + client.get(page.path()).status())
                .isEqualTo(statuses);
    }

    /** Is stored when 30 s old. Then it answers 502, then hangs up, then answers 404, and from then on hangs up. */
    private Origin.Resource failingAfter(String control) {
        var page = origin.add(asked -> {
            if (asked.number() == 1) asked.reply(200, "page", control, "age: 30", "etag: \"a\"");
            if (asked.number() == 2) asked.reply(502, "down");
            if (asked.number() == 4) asked.reply(404, "gone");
        });
        client.get(page.path());
        return page;
    }

    @Test
    void compressesAStoredResponseOnce() {
        String text = "All work and no play. ".repeat(10_000);
        var page = origin.add(asked -> asked.reply(200, text, FRESH, "content-type: text/html", "etag: \"a\""));
        String path = "/compressed" + page.path();
        assertThat(client.body(path)).isEqualTo(text);
        long bytes = figure(client, "Bytes");
        assertThat(client.get(path, "accept-encoding: gzip").header("content-length"))
                .isNull();
        Reply stored = client.get(path, "accept-encoding: gzip");
        assertThat(stored.header("content-length")).isEqualTo("" + stored.bytes().length);
        assertThat(figure(client, "Bytes")).isEqualTo(bytes + stored.bytes().length);
        assertThat(server.get(
                                Protocol.HTTP1,
                                path,
                                "-H",
                                "host: shop.test",
                                "-H",
                                "accept-encoding: gzip",
                                "--compressed")
                        .body())
                .isEqualTo(text);
        assertThat(client.get(path, "accept-encoding: br").header("content-encoding"))
                .isEqualTo("br");
        assertThat(client.get(path, "accept-encoding: gzip", "if-none-match: " + stored.header("etag"))
                        .status())
                .isEqualTo(304);
        assertThat(page.fetches()).isEqualTo(1);
    }

    @Test
    void passesOnTheHintsOfAMiss() {
        var page = origin.add(asked -> {
            asked.connection().send("HTTP/1.1 103 Early Hints\r\nlink: </a.css>; rel=preload\r\n\r\n");
            asked.reply(200, "page", FRESH);
        });
        assertThat(server.get(Protocol.H2, page.path()).informational())
                .extracting(Reply::status)
                .containsExactly(103);
    }

    @Test
    void entriesSurviveAReload() {
        var page = origin.counting(FRESH);
        client.get(page.path());
        server.reloadWithPaths(global(), paths() + "/new: {redirect: /}");
        assertThat(client.body(page.path())).isEqualTo("v1");
    }
}
