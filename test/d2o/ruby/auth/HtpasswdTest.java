package d2o.ruby.auth;

import static d2o.testing.Protocol.H2C;
import static d2o.testing.Protocol.HTTP1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HtpasswdTest {
    @AutoClose
    static final Sandbox ruby = new Sandbox("ruby.max-fibers: 32", "");

    @TempDir
    Path folder;

    private Path protect(String content) throws Exception {
        Path file = Files.writeString(folder.resolve("users"), content);
        ruby.serve("require 'htpasswd.rb'; Htpasswd.new('%s', 'a \"realm\"')", file);
        return file;
    }

    private static String entry(String flag, String user, String password) {
        return Programs.run("htpasswd", "-nb" + flag, user, password).orFail().strip();
    }

    private static int statusOf(String credentials) {
        return ruby.get(HTTP1, "", "-u", credentials).status();
    }

    @ParameterizedTest
    @ValueSource(strings = {"m", "s", "B", "2", "5", "d"})
    void takesEveryHashThatApacheWrites(String scheme) throws Exception {
        protect(entry(scheme, "ann", "se:cret") + "\n");
        assertThat(ruby.get(H2C, "", "-u", "ann:se:cret").body()).contains("REMOTE_USER=ann\n");
        for (Protocol protocol : Protocol.values()) {
            assertThat(ruby.get(protocol, "", "-u", "ann:se:cret").status()).isEqualTo(200);
            assertThat(ruby.get(protocol, "", "-u", "ann:se:creT").status()).isEqualTo(401);
        }
        assertThat(statusOf("bob:se:cret")).isEqualTo(401);
        assertThat(ruby.log()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "Basic", "Basic !!!", "Basic YW5u", "Basic /w==", "Bearer YW5uOng="})
    void challengesAnythingButValidCredentials(String authorization) throws Exception {
        protect(entry("s", "ann", "x"));
        Reply reply = ruby.get(HTTP1, "", "-H", "Authorization: " + authorization);
        assertThat(reply.status()).isEqualTo(401);
        assertThat(reply.header("www-authenticate")).isEqualTo("Basic realm=\"a \\\"realm\\\"\"");
    }

    @Test
    void readsAFileAsPeopleSaveIt() throws Exception {
        protect("\uFEFF" + entry("s", "ann", "a") + " \r\n\r\n#" + entry("s", "old", "o") + "\r\n"
                + entry("m", "bob", "b") + ":Bob");
        assertThat(List.of(statusOf("ann:a"), statusOf("bob:b"), statusOf("#old:o")))
                .containsExactly(200, 200, 401);
    }

    @Test
    void noticesAChangedFile() throws Exception {
        Path file = protect(entry("s", "ann", "old"));
        assertThat(statusOf("ann:old")).isEqualTo(200);
        Files.writeString(file, entry("s", "ann", "new"));
        assertThat(List.of(statusOf("ann:old"), statusOf("ann:new"))).containsExactly(401, 200);
        Files.delete(file);
        assertThat(statusOf("ann:new")).isEqualTo(500);
        assertThat(ruby.log()).contains("cannot read the password file " + file);
    }

    @Test
    void anUnknownSchemeDeniesAndIsNamedWithoutItsSecret() throws Exception {
        protect("ann:$argon2id$v=19$secret\nbob:secret\n");
        assertThat(List.of(statusOf("ann:secret"), statusOf("bob:secret"))).containsExactly(401, 401);
        assertThat(ruby.log()).contains("$argon2id$", "plain text").doesNotContain("secret");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/.htpasswd", "/%2ehtpasswd", "/a/../.%68taccess", "%2f.htpasswd"})
    void hidesHtFilesHoweverTheyAreSpelt(String path) throws Exception {
        protect(entry("s", "ann", "a"));
        assertThat(ruby.get(HTTP1, path, "-u", "ann:a").status()).isEqualTo(404);
    }

    @Test
    void aFloodOfWrongPasswordsIsRefusedWhileAUserIsServed() throws Exception {
        protect(Programs.run("htpasswd", "-nbB", "-C", "8", "ann", "right").orFail());
        assertThat(statusOf("ann:right")).isEqualTo(200);
        String wrong = "authorization: Basic " + Base64.getEncoder().encodeToString("ann:wrong".getBytes(UTF_8));
        try (var flood = Programs.start(
                "h2load", "-D600", "-m64", "-H", wrong, ruby.server().url(HTTP1, "/app"))) {
            ruby.server().awaitLog("too many passwords are waiting");
            for (int i = 0; i < 5; i++) assertThat(statusOf("ann:right")).isEqualTo(200);
            assertThat(flood.isAlive()).isTrue();
        }
        ruby.awaitIdle();
    }
}
