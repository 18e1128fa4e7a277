package d2o.cli.root;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.User;
import d2o.os.ChildProcess;
import d2o.os.Descriptors;
import d2o.os.PrivilegedAction;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Asks a real helper for things in a scratch folder. Its subfolder "theirs" belongs to the server's user. */
@EnabledIfSystemProperty(named = "user.name", matches = "root")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RootHelperTest {
    private static final String NOT_NAMED = "the config does not ask for it";
    private static final String NOT_TRUSTED = "which the user \"nobody\" may change";
    private static final PrivilegedAction SLEEPER =
            new PrivilegedAction(PrivilegedAction.Kind.RUN, List.of("sleep", "600"));

    private final Scratch folder = Scratch.create();
    private final Path config = folder.resolve("a.conf");
    private final Path secret = folder.write("secret", "secret");
    private final Path theirs = folder.resolve("theirs");
    private final RootHelperClient privileges = new RootHelperClient(message -> {
        throw new AssertionError(message);
    });

    @BeforeAll
    void start() throws IOException {
        Programs.run("chown", "nobody", Files.createDirectory(theirs).toString())
                .orFail();
        configure("");
        privileges.startHelper(
                User.named("nobody").orElseThrow(),
                List.of(
                        PrivilegedAction.toRead(folder.resolve("live/key")),
                        PrivilegedAction.toRead(theirs.resolve("key")),
                        PrivilegedAction.toAppend(theirs.resolve("log")),
                        socketAt(theirs.resolve("s")),
                        SLEEPER),
                config);
    }

    @AfterAll
    void stop() {
        privileges.close();
        folder.close();
    }

    @Test
    void refusesWhatTheConfigDoesNotName() {
        configure("");
        for (PrivilegedAction action : List.of(
                PrivilegedAction.toRead(secret),
                PrivilegedAction.toRead(theirs.resolve("log")),
                PrivilegedAction.toAppend(secret),
                socketAt(folder.resolve("s")),
                new PrivilegedAction(
                        PrivilegedAction.Kind.TCP_SOCKET, List.of("127.0.0.1", "" + Programs.freePort(), "false")),
                new PrivilegedAction(PrivilegedAction.Kind.RUN, List.of("sleep", "601")),
                new PrivilegedAction(PrivilegedAction.Kind.READ, List.of()))) {
            assertThatThrownBy(() -> privileges.ask(action)).hasMessageContaining(NOT_NAMED);
        }
    }

    @Test
    void takesNewOrdersOnlyFromFilesThatTheUserCannotChange() throws IOException {
        Path key = folder.write("new.key", "new");
        Path included = folder.write("included.conf", "{certificate-file: %s, key-file: %<s}".formatted(key));
        configure("listen: {port: 0, host: 127.0.0.1, ssl: !file " + included + "}");
        for (String change : List.of("chown nobody", "chmod o+w", "chmod g+w \"$0\"; chgrp $(id -g nobody)")) {
            Programs.run("sh", "-c", change + " \"$0\"", included.toString()).orFail();
            assertThatThrownBy(() -> read(key)).hasMessageContainingAll(included.toString(), NOT_TRUSTED);
            Programs.run("sh", "-c", "chown 0:0 \"$0\"; chmod 644 \"$0\"", included.toString())
                    .orFail();
        }
        assertThat(read(key)).isEqualTo("new");
    }

    @Test
    void followsRootsLinksButNoneThatTheUserCouldHaveMade() throws IOException {
        folder.write("archive/key", "renewed");
        Path live = Files.createDirectory(folder.resolve("live")).resolve("key");
        Files.createSymbolicLink(live, Path.of("../archive/key"));
        assertThat(read(live)).isEqualTo("renewed");

        Files.createSymbolicLink(theirs.resolve("key"), secret);
        assertThatThrownBy(() -> read(theirs.resolve("key"))).hasMessageContaining(NOT_TRUSTED);
        Files.delete(live);
        Files.createSymbolicLink(live, theirs.resolve("key"));
        assertThatThrownBy(() -> read(live)).hasMessageContaining(NOT_TRUSTED);
        assertThatThrownBy(() -> privileges.ask(socketAt(theirs.resolve("s")))).hasMessageContaining(NOT_TRUSTED);
    }

    @Test
    void appendsInTheUsersFolderButNeverThroughALink() throws IOException {
        Path log = theirs.resolve("log");
        Files.createSymbolicLink(log, secret);
        assertThatThrownBy(() -> privileges.ask(PrivilegedAction.toAppend(log)))
                .hasMessageContaining("not a regular file");
        Files.delete(log);
        Files.createLink(log, secret);
        assertThatThrownBy(() -> privileges.ask(PrivilegedAction.toAppend(log))).hasMessageContaining("a second name");
        Files.delete(log);
        try (OutputStream out = Descriptors.writing(privileges.ask(PrivilegedAction.toAppend(log))[0])) {
            out.write('x');
        }
        assertThat(log).hasContent("x");
        assertThat(secret).hasContent("secret");
    }

    @Test
    void endsACommandWhenAsked() throws IOException {
        ChildProcess child = RootCommands.childBehind(privileges.ask(SLEEPER));
        try (var _ = child.input();
                var _ = child.output()) {
            child.terminator().run();
            assertThat(child.exitCode().join()).isEqualTo(128 + 15);
        }
    }

    private void configure(String globalYaml) {
        folder.write("a.conf", globalYaml + "\nlisten: {host: 127.0.0.1, port: 0}\nhosts: {a: {paths: {/: {}}}}");
    }

    private String read(Path file) throws IOException {
        try (InputStream in = Descriptors.reading(privileges.ask(PrivilegedAction.toRead(file))[0])) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    private static PrivilegedAction socketAt(Path path) {
        return new PrivilegedAction(PrivilegedAction.Kind.UNIX_SOCKET, List.of(path.toString(), "", "", ""));
    }
}
