package d2o.cache;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Scratch;
import d2o.testing.TestServer;
import org.junit.jupiter.api.Test;

/** The cache in front of a real PHP. */
class FastCgiCacheTest {
    @Test
    void keysOnAllThatTheApplicationIsTold() {
        try (var files = Scratch.create()) {
            files.write("index.php", """
                    <?php header('Cache-Control: max-age=600');
                    echo $_SERVER['REQUEST_URI'], ' ', $_SERVER['REMOTE_USER'] ?? 'nobody', ' ', hrtime(true);
                    """);
            try (var server = TestServer.withPaths(
                    """
                    user: %s
                    file.custom-handler: {extension: .php, fastcgi.spawn: exec php-cgi -n, cache: ON}
                    """.formatted(System.getProperty("user.name")), """
                    /index.php: {file.file: "%s"}
                    /:
                      mruby.handler: |
                        lambda do |env|
                          user = { "x-fallthru-set-remote-user" => env["HTTP_COOKIE"] }.compact
                          [399, user, []]
                        end
                      redirect: {url: "/index.php?ignored=", internal: ON, status: 307}
                    """.formatted(files.resolve("index.php")))) {
                var client = new CacheClient(server.port());
                String anonymous = client.body("/a");
                assertThat(anonymous).startsWith("/a nobody ");
                assertThat(client.body("/a")).isEqualTo(anonymous);
                assertThat(client.body("//a")).startsWith("//a nobody ");
                assertThat(client.body("/a", "cookie: ann")).startsWith("/a ann ");
                client.ask("POST", "/a", "content-length: 0");
                assertThat(client.body("/a")).startsWith("/a nobody ").isNotEqualTo(anonymous);
            }
        }
    }
}
