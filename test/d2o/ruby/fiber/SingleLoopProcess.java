package d2o.ruby.fiber;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.Unchecked;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A real process with one loop and a heap of 256 MB, which gives each runtime about 1,300 Fibers. */
final class SingleLoopProcess implements AutoCloseable {
    private final Scratch folder = Scratch.create();
    private final int port = Programs.freePort();
    private final List<RawConnection> opened = new ArrayList<>();
    private final Programs.Running program;
    private int logStart;

    /** @param files by name; PORT and FOLDER in them are filled in */
    SingleLoopProcess(String config, Map<String, String> files) {
        // Started as root, the server becomes nobody, and its scripts must still be able to set flags.
        Unchecked.run(() -> Files.setPosixFilePermissions(folder.path(), PosixFilePermissions.fromString("rwxrwxrwx")));
        folder.write("file.txt", "a file");
        files.forEach((name, text) ->
                folder.write(name, text.replace("PORT", "" + port).replace("FOLDER", "" + folder.path())));
        ProcessBuilder command = Launcher.command("-c", folder.resolve(config).toString());
        command.environment().merge("JAVA_OPTS", " -Xmx256m", String::concat);
        program = Programs.start(command);
        Await.until("the server's port", () -> !program.isAlive() || Programs.isListening(port));
        assertThat(program.isAlive()).as(this::log).isTrue();
        assertServesFile("/file.txt");
    }

    /** A connection on which a GET has been sent. It stays open until {@link #reset}. */
    RawConnection ask(String target, String... fields) {
        RawConnection client = RawConnection.to(port);
        opened.add(client);
        var head = new StringBuilder("GET " + target + " HTTP/1.1\r\nhost: site\r\n");
        for (String field : fields) head.append(field).append("\r\n");
        client.send(head + "\r\n");
        return client;
    }

    Reply get(String target) {
        try (var client = ask(target)) {
            return client.readReply();
        }
    }

    void assertServesFile(String path) {
        assertThat(get(path).body()).as(this::log).isEqualTo("a file");
    }

    /** Scripts and tests signal to each other with files, which needs no turn of a runtime. */
    void flag(String name) {
        folder.write(name, "");
    }

    void awaitFlag(String name) {
        Await.until(() -> name + " in " + log(), () -> Files.exists(folder.resolve(name)));
    }

    void signal(String name) {
        program.signal(name);
    }

    /** What was logged since the last {@link #reset}. */
    String log() {
        return program.output().substring(logStart);
    }

    void awaitLog(String text) {
        Await.until(() -> text + " in " + log(), () -> log().contains(text));
    }

    void reset() {
        opened.stream().filter(client -> !client.socket().isClosed()).forEach(RawConnection::reset);
        opened.clear();
        logStart = program.output().length();
    }

    @Override
    public void close() {
        reset();
        program.close();
        folder.close();
    }
}
