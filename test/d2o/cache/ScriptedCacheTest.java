package d2o.cache;

import static d2o.cache.CacheFixture.FRESH;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.RawConnection;
import d2o.testing.Reply;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What scripts can do with the cache, and what it must not let past them. */
class ScriptedCacheTest extends CacheFixture {
    @Override
    String paths() {
        return super.paths() + """
                /purge:
                  mruby.handler: |
                    lambda do |env|
                      kind, value = env["QUERY_STRING"].split("=", 2)
                      [200, {}, [H2O::Cache.purge(kind.to_sym => value, soft: env.key?("HTTP_SOFT")).to_s]]
                    rescue ArgumentError => e
                      [400, {}, [e.message]]
                    end
                /scripted:
                  mruby.handler: |
                    lambda do |env|
                      next [403, {}, []] if env["HTTP_COOKIE"] == "banned"

                      env["HTTP_X_USER"] = env["HTTP_COOKIE"]&.[](/user=(\\w+)/, 1)
                      [399, env.filter_map { |key, value| ["x-fallthru-#{key[9..].tr("_", "-")}", value] if key.start_with?("HTTP_SET_") && env.delete(key) }.to_h, []]
                    end
                  proxy.reverse.url: "%s"
                /first-use:
                  mruby.handler: |
                    ->(env) { env["HTTP_X_USER"] = env["HTTP_COOKIE"]&.dup; [399, {}, []] }
                  proxy.reverse.url: "%1$s"
                /in-place:
                  mruby.handler: '->(env) { env["HTTP_X_USER"].replace(env["HTTP_COOKIE"]); [399, {}, []] }'
                  proxy.reverse.url: "%1$s"
                /aliased:
                  mruby.handler: '->(env) { env["HTTP_X_USER"] = env["HTTP_COOKIE"]; [399, {}, []] }'
                  proxy.reverse.url: "%1$s"
                /wrapped:
                  mruby.handler: '->(env) { H2O.next.call(env.merge("HTTP_X_USER" => env["HTTP_COOKIE"])) }'
                  proxy.reverse.url: "%1$s"
                /fetch:
                  mruby.handler: |
                    lambda do |env|
                      headers = { "x-api-key" => env["HTTP_X_API_KEY"] }.compact
                      http_request("%2$s#{env["PATH_INFO"]}", cache: true, headers: headers).join
                    end
                """.formatted(origin.url("/"), origin.url(""));
    }

    private String purge(String what, String... fields) {
        return client.body("/purge?" + what, fields);
    }

    @Test
    void accessRulesRunOnAHit() {
        String path = "/scripted" + origin.counting(FRESH).path();
        client.get(path);
        assertThat(client.get(path, "cookie: banned").status()).isEqualTo(403);
        assertThat(client.body(path)).isEqualTo("v1");
    }

    @Test
    void aHeaderThatAScriptChoseIsPartOfTheKey() {
        var page = origin.add(asked -> asked.reply(200, "for " + asked.header("x-user"), FRESH));
        String path = "/scripted" + page.path();
        for (int round = 0; round < 2; round++) {
            assertThat(client.body(path, "cookie: user=ann")).isEqualTo("for ann");
            assertThat(client.body(path, "cookie: user=eve", "x-user: eve")).isEqualTo("for eve");
            assertThat(client.body(path)).isEqualTo("for ");
            assertThat(client.body(path, "set-proxy-header-x-user: bob")).isEqualTo("for bob");
        }
        assertThat(page.fetches()).isEqualTo(4);
    }

    @Test
    void aClientCannotKeepAScriptsHeaderOutOfTheKeyBySendingItToo() {
        var page = origin.add(asked -> asked.reply(200, "for " + asked.header("x-user"), FRESH));
        String path = "/first-use" + page.path();
        assertThat(client.body(path, "cookie: eve", "x-user: eve")).isEqualTo("for eve");
        assertThat(client.body(path)).isEqualTo("for ");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/in-place", "/aliased", "/wrapped"})
    void aScriptsHeaderIsInTheKeyHoweverItWasSet(String mount) {
        String path = mount
                + origin.add(asked -> asked.reply(200, "for " + asked.header("x-user"), FRESH))
                        .path();
        assertThat(client.body(path, "cookie: ann", "x-user: ann")).isEqualTo("for ann");
        assertThat(client.body(path, "cookie: bob", "x-user: bob")).isEqualTo("for bob");
    }

    @Test
    void theHeadersThatAScriptLeavesAloneStayOutOfTheKey() {
        String path = "/scripted" + origin.counting(FRESH).path();
        assertThat(client.body(path, "cookie: a=1", "cookie: b=2", "user-agent: one"))
                .isEqualTo("v1");
        assertThat(client.body(path, "cookie: a=3", "user-agent: two")).isEqualTo("v1");
    }

    @Test
    void aBackendThatAScriptChoseIsPartOfTheKey() {
        var usual = origin.add(asked -> asked.reply(200, "usual", FRESH));
        var canary = origin.add(asked -> asked.reply(200, "canary", FRESH));
        String path = "/scripted" + usual.path();
        assertThat(client.body(path)).isEqualTo("usual");
        assertThat(client.body(path, "set-proxy-url: " + origin.url(canary.path())))
                .isEqualTo("canary");
        assertThat(client.body(path)).isEqualTo("usual");
    }

    @Test
    void aScriptSetsTheKey() {
        String path = "/scripted" + origin.counting(FRESH).path();
        assertThat(client.body(path + "?utm=1", "set-cache-key: " + path)).isEqualTo("v1");
        assertThat(client.body(path + "?utm=2", "set-cache-key: " + path)).isEqualTo("v1");
        assertThat(client.body(path, "set-cache-ignore: x-id", "set-proxy-header-x-id: 7"))
                .isEqualTo("v1");
        assertThat(purge("url=" + path)).isEqualTo("1");
    }

    @Test
    void aScriptSetsTheTimeToLiveButCannotShareWhatIsPrivate() {
        String plain = "/scripted" + origin.counting().path();
        String personal =
                "/scripted" + origin.counting("cache-control: private").path();
        List.of(plain, personal).forEach(path -> client.get(path, "set-cache-ttl: 600"));
        assertThat(client.body(plain)).isEqualTo("v1");
        assertThat(client.body(personal, "set-cache-ttl: 600")).isEqualTo("v2");
        assertThat(client.get(plain, "set-cache-ttl: soon").status()).isEqualTo(500);
        assertThat(server.errorLog()).contains("x-fallthru-cache-ttl: expected whole seconds, got \"soon\"");
    }

    @Test
    void aScriptBypassesTheCacheAndAClientCannot() {
        String path = "/scripted" + origin.counting(FRESH).path();
        client.get(path);
        Reply bypassed = client.get(path, "set-cache-bypass: true");
        assertThat(List.of(bypassed.body(), bypassed.header("cache-status"))).containsExactly("v2", "d2o; fwd=bypass");
        assertThat(client.body(path, "x-fallthru-cache-bypass: true")).isEqualTo("v1");
    }

    @Test
    void httpRequestUsesTheCacheWithItsHeadersInTheKey() {
        var api = origin.counting(FRESH);
        String path = "/fetch" + api.path();
        for (int round = 0; round < 2; round++) {
            assertThat(client.body(path, "x-api-key: a")).isEqualTo("v1");
            assertThat(client.body(path, "x-api-key: b")).isEqualTo("v2");
        }
        assertThat(purge("url=" + origin.url(api.path()))).isEqualTo("2");
        assertThat(client.body(path, "x-api-key: a")).isEqualTo("v3");
    }

    @Test
    void aPurgeDropsEveryVariant() {
        var page = origin.counting(FRESH, "vary: accept-language, accept-encoding");
        for (int round = 1; round <= 2; round++) {
            for (int again = 0; again < 2; again++) {
                for (String language : List.of("de", "en", "fr")) {
                    client.get(page.path(), "accept-language: " + language);
                    client.get(page.path(), "accept-language: " + language, "accept-encoding: gzip");
                }
            }
            assertThat(page.fetches()).isEqualTo(6 * round);
            assertThat(purge("url=https://SHOP.test" + page.path())).isEqualTo("6");
        }
    }

    @Test
    void purgesByHostPrefixAndTag() {
        var pages = origin.add(
                asked -> asked.reply(200, "page", FRESH, "surrogate-key: all-pages " + asked.header("x-tag")));
        String base = pages.path();
        client.get(base + "/a/1", "x-tag: odd");
        client.get(base + "/%61/2?q", "x-tag: even");
        client.get(base + "/b/3", "x-tag: odd");
        client.get(base + "/b/4", "x-tag: odder");
        client.get(base + "/b/4", "host: other.test");
        assertThat(purge("prefix=" + base + "/a/")).isEqualTo("2");
        assertThat(purge("tag=odd")).isEqualTo("1");
        assertThat(purge("url=http://other.test" + base + "/b/4")).isEqualTo("1");
        assertThat(purge("url=" + base + "/b")).isEqualTo("0");
        assertThat(purge("tag=all-pages")).isEqualTo("1");
        assertThat(purge("url=shop.test/a")).contains("it must start with http:// or https://");
        assertThat(purge("urls=/a")).contains("unknown option :urls");
    }

    @Test
    void aSoftPurgeLeavesAStaleCopy() {
        var page = origin.add(asked -> {
            if (asked.number() != 2) asked.reply(200, "v" + asked.number(), FRESH);
        });
        client.get(page.path());
        assertThat(purge("url=" + page.path(), "soft: yes")).isEqualTo("1");
        assertThat(client.get(page.path()).header("cache-status")).contains("fwd=stale; detail=unreachable");
        assertThat(client.body(page.path())).isEqualTo("v3");
    }

    @ParameterizedTest
    @CsvSource({"url,200", "prefix,200", "tag,200", "url,304", "tag,304"})
    void aReplyThatAPurgeHasOvertakenIsNotStored(String kind, int status) {
        String tag = "late-" + status;
        int late = status == 304 ? 2 : 1;
        var go = new CountDownLatch(1);
        var page = origin.add(asked -> {
            if (asked.number() < late) asked.reply(200, "old", "etag: \"a\"", "surrogate-key: " + tag);
            if (asked.number() > late) asked.reply(200, "new", FRESH);
            if (asked.number() != late) return;
            go.await();
            asked.reply(status, status == 304 ? "" : "old", FRESH, "surrogate-key: " + tag);
        });
        if (status == 304) client.get(page.path());
        RawConnection before = client.send("GET", page.path());
        page.awaitFetches(late);
        purge(kind + "=" + (kind.equals("tag") ? tag : page.path()));
        RawConnection after = client.send("GET", page.path());
        go.countDown();
        assertThat(CacheClient.replies(List.of(before, after)))
                .extracting(Reply::body)
                .containsExactly("old", "new");
        assertThat(client.body(page.path())).isEqualTo("new");
    }
}
