package d2o.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.yaml.ConfigFile;
import d2o.server.Features;
import d2o.server.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HandlerOrderTest {
    private static final String PASSWORD = "mruby.handler: require 'htpasswd.rb'; Htpasswd.new('users', 'Staff')";
    private static final String PROXY = "proxy.reverse.url: http://127.0.0.1:1/";

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            proxy.reverse.url: http://127.0.0.1:1/ | mruby.handler: acl { deny } | move it above "proxy.reverse.url" (line 6)
            fastcgi.connect: 9000                  | file.dir: .                 | move it above "fastcgi.connect" (line 6)
            fastcgi.spawn: cat                     | status: ON                  | move it above "fastcgi.spawn" (line 6)
            redirect: /a/                          | redirect: /b/               | remove one of the two
            file.dir: .                            | mruby.handler: acl { deny } | this acl does not protect "file.dir" (line 6)
            """)
    void aHandlerThatComesTooLateIsAnError(String first, String second, String message) {
        assertThatThrownBy(() -> check(path("/", first, second)))
                .hasMessageStartingWith("a.conf:7:9: ")
                .hasMessageContaining(message);
    }

    @Test
    void aPasswordCheckNeedsSomethingAfterIt() {
        assertThatThrownBy(() -> check(path("/admin", PASSWORD) + path("/", "file.dir: .")))
                .hasMessageStartingWith("a.conf:6:9: mruby.handler: this password check has nothing after it");
        String inRules = "mruby.handler: require 'htpasswd.rb'; acl { use Htpasswd.new('users', 'Staff') }";
        assertThatThrownBy(() -> check(path("/", inRules))).hasMessageContaining("has nothing after it");
    }

    @Test
    void aLoginCheckIsAGuardToo() {
        String tokens =
                "require 'jwt_auth.rb'; acl { check JWTAuth.new(secret: 's' * 32, issuer: 'a', audience: 'b') }";
        assertThatThrownBy(() -> check(path("/", "file.dir: .", "mruby.handler: |\n  " + tokens)))
                .hasMessageContaining("this login check does not protect \"file.dir\"");
        String wall = "require 'oidc.rb'; OIDC.new(issuer: 'https://a.test', client_id: 'b', secret: 's' * 32,"
                + " redirect_uri: 'https://b.test/back') { true }";
        assertThatThrownBy(() -> check(path("/", "mruby.handler: |\n  " + wall)))
                .hasMessageContaining("this login check has nothing after it");
    }

    @Test
    void chainsThatFallThroughAreAccepted() {
        Scope global = check(path("/a", "file.dir: .", PASSWORD, PROXY)
                + path("/b", "file.dir: .", PROXY)
                + path("/c", "file.dir: .", "file.dir: ..", "redirect: /index.php/")
                + path("/d", PASSWORD, "file.dir: .")
                + path("/e", "mruby.handler: acl { deny }")
                + path("/f", "file.dir: .", "mruby.handler: acl { respond 410 }")
                + path("/g", PROXY, "<<: {proxy.reverse.url: 'http://127.0.0.1:2/'}", "status: OFF"));
        assertThat(global.notices())
                .singleElement()
                .asString()
                .startsWith("a.conf:7: warning: this password check does not protect \"file.dir\" (line 6)");
    }

    private static String path(String key, String... directives) {
        return (key + ":\n" + String.join("\n", directives).indent(2)).indent(6);
    }

    private static Scope check(String paths) {
        Scope global = ConfigFile.parse("a.conf", "listen: 0\nhosts:\n  default:\n    paths:\n" + paths, Features.ALL);
        Server.check(global);
        return global;
    }
}
