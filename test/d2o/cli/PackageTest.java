package d2o.cli;

import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Curl;
import d2o.testing.Example;
import d2o.testing.GreetingGem;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Programs.Running;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Installs d2o in each way that the manual offers, starting from a git clone, and takes the tour in conf/h2o.conf. */
@Timeout(300)
class PackageTest {
    private static final String READY = "is ready to serve requests";
    private static final boolean IS_ROOT = System.getProperty("user.name").equals("root");
    private static final Scratch FOLDER = Scratch.create();

    /** Under a folder that only its owner can enter, like /root. */
    private static final Path CLONE = FOLDER.resolve("private/d2o");

    private final int port = Programs.freePort();

    /** What is cloned is the working tree, committed or not. */
    @BeforeAll
    @Timeout(300)
    static void cloneAndPackage() {
        shell("""
                git init -q --bare origin
                git --git-dir=origin --work-tree="$0" add .
                git --git-dir=origin --work-tree="$0" -c user.name=a -c user.email=a@localhost -c commit.gpgSign=false commit -qm all
                mkdir -m 700 private
                git clone -q "file://$PWD/origin" private/d2o
                D2O_CACHE=off private/d2o/bin/d2o -v""");
        shell("private/d2o/bin/package tarballs");
        shell("""
                mkdir plain 'with jdk' tools
                tar -xzf tarballs/d2o-*[0-9].[0-9].tar.gz -C plain --strip-components=1
                tar -xzf tarballs/d2o-*-*-*.tar.gz -C 'with jdk' --strip-components=1
                chmod -R a-w plain 'with jdk'
                for tool in bash cksum dirname find locale mkdir readlink stat; do ln -s "$(command -v $tool)" tools; done""");
    }

    @AfterAll
    static void remove() {
        shell("chmod -R u+w .");
        FOLDER.close();
    }

    @Test
    void thePlainTarballNeedsOnlyAJavaRuntime() {
        assertThat(FOLDER.resolve("plain/jdk")).doesNotExist();
        ProcessBuilder command = unprivileged("plain");
        command.environment().put("JAVA_HOME", FOLDER.resolve("with jdk/jdk").toString());
        try (Running _ = start(command)) {
            takeTheTour();
        }
    }

    @Test
    void theOtherBringsItsOwnJava() throws IOException {
        try (Running d2o = start(unprivileged("with jdk"))) {
            takeTheTour();
            ProcessHandle.Info process =
                    ProcessHandle.of(d2o.pid()).orElseThrow().info();
            assertThat(process.command())
                    .hasValue(
                            FOLDER.resolve("with jdk/jdk/bin/java").toRealPath().toString());
            assertThat(process.user().orElseThrow()).isNotEqualTo("root");
            assertThat(d2o.stderr()).doesNotContain("not available", "d2o:", "agent");
        }
    }

    @Test
    void aPackageInstallsAGemThatItsHandlersFind() {
        Path gem = GreetingGem.build(FOLDER, "1.0");
        shell("mkdir -m 777 home");
        Path config = FOLDER.write("gem.conf", """
                listen: {host: 127.0.0.1, port: %d}
                num-threads: 1
                hosts: {default: {paths: {/: {mruby.handler: "require 'greeting'; ->(_) { [200, {}, [GREETING]] }"}}}}
                """.formatted(port));
        Programs.run(withHome("gem", "install", "--local", "" + gem)).orFail();
        assertThat(FOLDER.resolve("home/.local/share/d2o/gems/gems/greeting-1.0"))
                .isDirectory();
        try (Running _ = start(withHome("-c", "" + config))) {
            assertThat(get("/").body()).isEqualTo("hello from 1.0");
        }
    }

    @Test
    void aCloneServesAndMakesTheCacheThatItsNextStartUses() throws IOException {
        Path caches = FOLDER.resolve("caches");
        Path loaded = FOLDER.resolve("loaded.log");
        ProcessBuilder command = tour(CLONE);
        command.environment().putAll(Map.of("D2O_CACHE", "" + caches, "JAVA_HOME", System.getProperty("java.home")));
        // On a busy machine, a process that yields to all others gets nowhere.
        shell("mkdir eager; printf '#!/bin/sh\\nshift 2\\nexec \"$@\"' > eager/nice; chmod +x eager/nice");
        command.environment().put("PATH", FOLDER.resolve("eager") + ":" + System.getenv("PATH"));
        try (Running d2o = start(command)) {
            assertThat(get("/time").body()).startsWith("It is ");
            if (IS_ROOT) {
                assertThat(d2o.stderr()).contains("cannot enter " + CLONE.toRealPath(), "add the line \"user: root\"");
                Files.writeString(Path.of(command.command().getLast()), "user: root\n", APPEND);
            }
            for (String stage : List.of("access.log", "recording", "cache")) {
                Await.until(stage, () -> holds(caches, stage + "|\\d+\\.aot.*"));
            }
            Await.until("the maker's end", () -> !holds(caches, "aot-lock"));
        }

        command.environment().put("JAVA_OPTS", "-Xlog:class+load:file=" + loaded);
        try (Running _ = start(command)) {
            takeTheTour();
        }
        assertThat(Files.readAllLines(loaded).stream()
                        .filter(line -> line.matches(".* (d2o.cli.Main|org.jruby.Ruby|org.jruby.runtime.Frame) .*")))
                .hasSize(3)
                .allMatch(line -> line.endsWith("source: shared objects file"));
    }

    private void takeTheTour() {
        assertThat(get("/time").body()).startsWith("It is ");
        assertThat(get("/").status()).isEqualTo(200);
        assertThat(get("/private/").status()).isEqualTo(401);
        assertThat(get("/private/", "--user", "guest:heavy water").status()).isEqualTo(200);
    }

    private Reply get(String path, String... arguments) {
        return Curl.get(Protocol.HTTP1, "http://127.0.0.1:" + port + path, arguments);
    }

    /** With no home, and no Java on the path. */
    private ProcessBuilder unprivileged(String installation) {
        ProcessBuilder command = tour(FOLDER.resolve(installation));
        if (IS_ROOT)
            command.command().addAll(0, List.of("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"));
        command.environment().clear();
        command.environment()
                .putAll(Map.of("PATH", "" + FOLDER.resolve("tools"), "JAVA_OPTS", "-XX:TieredStopAtLevel=1"));
        return command;
    }

    /** The package with a JDK, for a user who has a home. */
    private ProcessBuilder withHome(String... arguments) {
        ProcessBuilder command = unprivileged("with jdk");
        List<String> words = command.command();
        words.subList(words.indexOf("-c"), words.size()).clear();
        words.addAll(List.of(arguments));
        command.environment().put("HOME", "" + FOLDER.resolve("home"));
        return command;
    }

    private ProcessBuilder tour(Path home) {
        String yaml = Example.inFile("conf/h2o.conf")
                .replacing("8080", port)
                .replacing("\nhosts:", "\nnum-threads: 1\nhosts:")
                .yaml();
        Path config = FOLDER.write(port + ".conf", yaml);
        return new ProcessBuilder(home + "/bin/d2o", "-c", config.toString()).directory(home.toFile());
    }

    private static Running start(ProcessBuilder command) {
        Running d2o = Programs.start(command);
        try {
            d2o.awaitOutput(READY);
            return d2o;
        } catch (AssertionError e) {
            d2o.close();
            throw e;
        }
    }

    /** The maker's files come and go while we look, which find forgives. */
    private static boolean holds(Path folder, String namePattern) {
        return Programs.run("find", folder.toString())
                .stdout()
                .lines()
                .anyMatch(path -> path.matches(".*/(" + namePattern + ")"));
    }

    private static void shell(String script) {
        var command = new ProcessBuilder("bash", "-ec", script, Launcher.HOME.toString());
        command.environment().put("JAVA_HOME", System.getProperty("java.home"));
        Programs.run(command.directory(FOLDER.path().toFile())).orFail();
    }
}
