package d2o.ruby.examples;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Example;
import d2o.testing.Nginx;
import d2o.testing.Programs;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RecipesTest {
    @AutoClose
    static final Nginx first = Nginx.start("""
            location / { return 200 "a $request_uri $http_x_user"; }
            location = /fastest { return 500; }
            location = /session {
              if ($cookie_sid != "good") { return 401; }
              add_header x-user ann;
              return 200;
            }""");

    @AutoClose
    static final Nginx second = Nginx.start("location / { return 200 \"b $request_uri\"; }");

    @AutoClose
    static final TestServer server = Example.named("recipes")
            .replacing("127.0.0.1:9000", "127.0.0.1:" + first.port())
            .replacing("127.0.0.1:9001", "127.0.0.1:" + second.port())
            .start();

    @Test
    void rewrite() {
        assertThat(server.get(HTTP1, "/users/42").body()).isEqualTo("a /profile?id=42 ");
        assertThat(server.get(HTTP1, "/users/x").status()).isEqualTo(404);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/site/index.html", "/site/index", "/site/a/route"})
    void tryFiles(String path) {
        assertThat(server.get(HTTP1, path).body()).contains("d2o is running");
    }

    @Test
    void authBySubrequest() {
        assertThat(server.get(HTTP1, "/members/x", "-b", "sid=good", "-H", "x-user: root")
                        .body())
                .isEqualTo("a /members/x ann");
        assertThat(server.get(HTTP1, "/members/x", "-b", "sid=bad").status()).isEqualTo(403);
    }

    @Test
    void split() {
        assertThat(server.get(HTTP1, "/shop/x", "-b", "group=b").body()).isEqualTo("b /shop/x");
        Reply fresh = server.get(HTTP1, "/shop/x");
        assertThat(fresh.header("set-cookie"))
                .startsWith("group=" + fresh.body().charAt(0));
    }

    @Test
    void hintsAndPush() {
        assertThat(server.get(HTTP1, "/news").informational())
                .singleElement()
                .satisfies(hint -> assertThat(hint.header("link")).contains("/style.css"));
        assertThat(Programs.run("nghttp", server.url(HTTP1, "/news")).orFail()).contains("a /style.css", "a /news");
    }

    @Test
    void includesByAScript() {
        try (Nginx origin = Nginx.start("""
                        default_type text/html;
                        add_header cache-control max-age=600;
                        location = /page { return 200 'é<esi:include src="/id"/>é<esi:include src="/no"/>.'; }
                        location = /id { return 200 "é$request_id"; }""");
                TestServer edge = Example.named("own-includes")
                        .replacing("9000", origin.port())
                        .start()) {
            String page = edge.get(HTTP1, "/page").body();
            assertThat(page).matches("éé\\p{XDigit}{32}é\\.");
            assertThat(edge.get(HTTP1, "/page").body()).isEqualTo(page);
            assertThat(edge.get(HTTP1, "/no").status()).isEqualTo(404);
        }
    }

    @Test
    void race() {
        assertThat(server.get(HTTP1, "/fastest").body()).isEqualTo("b /fastest");
    }
}
