package d2o.handler.file;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Programs;
import d2o.testing.Scratch;
import d2o.testing.ServerProcess;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DotfilesTest {
    private static final List<String> FILES = List.of(
            "a.b.txt",
            ".env",
            ".git/config",
            ".git/index.html",
            ".git/hook.php",
            "app/.env",
            "app/index.php",
            ".well-known/security.txt",
            ".well-known/.secret",
            ".well-known-old/a");

    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final ServerProcess SERVER = start();

    /** The root's own name has a dot. Nothing listens for scripts, so one that is run gives a 503. */
    private static ServerProcess start() {
        FILES.forEach(name -> FOLDER.write(".site/" + name, name));
        return new ServerProcess("user: " + System.getProperty("user.name"), """
                /:
                  file.dirlisting: ON
                  file.custom-handler: {extension: .php, fastcgi.connect: {host: 127.0.0.1, port: %2$d}}
                  file.dir: %1$s
                /all: {file.dir: %1$s, file.dirlisting: ON, file.dotfiles: ON}
                /.named: {file.dir: %1$s/.git}
                /.one: {file.file: %1$s/.env}
                """.formatted(
                                FOLDER.resolve(".site"), Programs.freePort()))
                .whenReady();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/.env",
                "/%2eenv",
                "/%2Eenv?a",
                "//.env",
                "/./.env",
                "/app/../.env",
                "/app/.env",
                "/app%2f.env",
                "/.git",
                "/.git/",
                "/.git/config",
                "/.git%2Fconfig",
                "/.git/hook.php",
                "/.git/hook.php/more",
                "/.well-known/.secret",
                "/.well-known/../.env",
                "/.well-known/%2e%2e/.env",
                "/.well-known-old/a"
            })
    void areAbsentInAnySpelling(String path) {
        assertThat(SERVER.get(path).status()).isEqualTo(404);
    }

    @Test
    void areLeftOutOfListings() {
        assertThat(SERVER.get("/").body()).contains("a.b.txt", ".well-known/").doesNotContain(".env", ".git", "-old");
        assertThat(SERVER.get("/.well-known/").body()).contains("security.txt").doesNotContain("secret");
    }

    @Test
    void whatIsMeantToBeServedStillIs() {
        assertThat(List.of("/a.b.txt", "/.well-known/security.txt", "/.named/config", "/.one"))
                .map(path -> SERVER.get(path).body())
                .containsExactly("a.b.txt", ".well-known/security.txt", ".git/config", ".env");
        assertThat(SERVER.get("/app/index.php/.profile").status()).isEqualTo(503);
    }

    @Test
    void aDirectiveServesAndListsThem() {
        assertThat(SERVER.get("/all/.git/config").body()).isEqualTo(".git/config");
        assertThat(SERVER.get("/all/").body()).contains(".env", ".git/");
    }
}
