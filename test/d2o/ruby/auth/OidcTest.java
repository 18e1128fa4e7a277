package d2o.ruby.auth;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Chromium;
import d2o.testing.Example;
import d2o.testing.Nginx;
import d2o.testing.OidcProvider;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** The example, with a real browser and a real provider. The spec has the ways in which a login fails. */
class OidcTest {
    /** The provider ends a session whose refresh token is used twice, so each round of requests tests that too. */
    private static final String PAGE = """
            <link rel="icon" href="data:,">
            <script type="module">
              const ask = async () => (await fetch("/who", { headers: { "x-email": "root" } })).text();
              const names = new Set(), emails = new Set();
              while (names.size < 3 && emails.size < 2) {
                for (const answer of await Promise.all([ask(), ask(), ask(), ask()])) {
                  const [email, name] = answer.split(" ");
                  emails.add(email);
                  names.add(name);
                }
                await new Promise(resolve => setTimeout(resolve, 100));
              }
              sessionStorage.seen = `${location.pathname}${location.search} ${[...emails]} ${document.cookie.includes("oidc")}`;
              location = "/oidc/logout";
            </script>""";

    private static final String GOODBYE = """
            <script type="module">
              console.log(`result: ${sessionStorage.seen} ${(await fetch("/who")).status}`);
            </script>""";

    @Test
    void aBrowserLogsInIsRefreshedAndLogsOut() throws IOException {
        String site = "127.0.0.1:" + Programs.freePort();
        try (var pages = Scratch.create();
                var provider = new OidcProvider("http://" + site);
                var backend = Nginx.start("""
                        default_type text/html;
                        location = /who { return 200 "$http_x_email $http_x_name"; }
                        location = /goodbye { alias %s; }
                        location = /page { alias %s; }""".formatted(pages.write("goodbye", GOODBYE), pages.write("page", PAGE)));
                var server = Example.named("oidc")
                        .replacing("8080", site.split(":")[1])
                        .replacing("https://id.example.com", provider.issuer())
                        .replacing("127.0.0.1:9000", "127.0.0.1:" + backend.port())
                        .replacing("ENV.fetch(\"OIDC_CLIENT_SECRET\")", "'a secret: with + and %'")
                        .replacing("ENV.fetch(\"OIDC_COOKIE_SECRET\")", "'s' * 32")
                        .replacing("hosts:", "num-threads: 2\nhosts:")
                        .start()) {
            assertThat(Chromium.result("http://" + site + "/page?a=1"))
                    .as(server::errorLog)
                    .isEqualTo("/page?a=1 ann@example.com false 401");
            assertThat(provider.output()).doesNotContain("refused");
        }
    }
}
