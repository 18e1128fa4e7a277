package d2o.cli.process;

import d2o.testing.Await;
import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Programs.Result;
import d2o.testing.Programs.Running;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.Unchecked;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;

/** A folder with a config, as an operator has it, and the commands that they run there. */
final class Deployment implements AutoCloseable {
    static final String READY = "is ready to serve requests";

    final Scratch folder = Scratch.create();
    final int port = Programs.freePort();

    Deployment() {
        // Scripts write here, as nobody if root runs the tests.
        Unchecked.run(() -> Files.setPosixFilePermissions(folder.path(), PosixFilePermissions.fromString("rwxrwxrwx")));
    }

    /** The path's directives start on line 6. */
    void configure(String globalYaml, String pathYaml) {
        folder.write("a.conf", """
                listen: {host: 127.0.0.1, port: %d}
                hosts:
                  default:
                    paths:
                      /:
                """.formatted(port) + pathYaml.indent(8) + globalYaml);
    }

    ProcessBuilder command(String... arguments) {
        ProcessBuilder command =
                Launcher.command(arguments).directory(folder.path().toFile());
        command.environment().merge("JAVA_OPTS", " -Xmx256m", String::concat);
        return command;
    }

    Running launch() {
        return Programs.start(command("-c", "a.conf"));
    }

    Running start() {
        Running d2o = launch();
        d2o.awaitOutput(READY);
        return d2o;
    }

    Result reload() {
        return Programs.run(command("reload", "-c", "a.conf"));
    }

    Result check() {
        return Programs.run(command("-t", "-c", "a.conf"));
    }

    Reply get(String path) {
        return Curl.get(Protocol.HTTP1, "http://127.0.0.1:" + port + path);
    }

    void awaitFile(String name) {
        Await.until("the file " + name, () -> Files.exists(folder.resolve(name)));
    }

    @Override
    public void close() {
        folder.close();
    }
}
