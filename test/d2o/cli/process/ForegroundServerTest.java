package d2o.cli.process;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Programs.Running;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ForegroundServerTest {
    /** More than the sockets' buffers hold, so that a download stays open until it is read. */
    private static final int LARGE = 64 << 20;

    @AutoClose
    private final Scratch folder = Scratch.create();

    private final int port = Programs.freePort();

    @Test
    void printsNoticesThenItsUrlsThenThatItIsReady() {
        var files = Certificates.localhost();
        folder.write("index.html", "hello");
        try (Running d2o = start("""
                file.io_uring: OFF
                listen: {host: 127.0.0.1, port: 0, ssl: {certificate-file: %s, key-file: %s}}
                listen: {type: unix, port: %s}
                """.formatted(files.certificate(), files.key(), folder.resolve("s")))) {
            List<String> lines = d2o.stderr().lines().toList();
            assertThat(lines).hasSize(5);
            assertThat(lines.get(0)).contains("a.conf:1: file.io_uring is ignored");
            assertThat(Curl.get(Protocol.H2, lines.get(1).replace("listening on ", ""))
                            .body())
                    .isEqualTo("hello");
            assertThat(lines)
                    .endsWith(
                            "listening on unix:" + folder.resolve("s"),
                            "listening on http://127.0.0.1:" + port + "/",
                            "h2o server (pid:" + d2o.pid() + ") is ready to serve requests with 2 threads");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"TERM", "INT"})
    void aSignalStopsTheListenerAndLetsOpenRequestsFinish(String signal) throws IOException {
        try (Running d2o = start("");
                RawConnection download = startDownload()) {
            d2o.signal(signal);
            Await.until("the port to close", () -> !Programs.isListening(port));
            assertThat(download.readBytes(LARGE).length).isEqualTo(LARGE);
            assertThat(download.isClosedByPeer()).isTrue();
            download.shutdownOutput();
            assertThat(d2o.awaitExit()).isZero();
        }
    }

    @Test
    void aSecondInterruptDoesNotWait() throws IOException {
        try (Running d2o = start("");
                RawConnection _ = startDownload()) {
            d2o.signal("INT");
            d2o.awaitOutput("interrupt again");
            d2o.signal("INT");
            assertThat(d2o.awaitExit()).isEqualTo(130);
        }
    }

    private Running start(String globalYaml) {
        String config = globalYaml + """
                listen: {host: 127.0.0.1, port: %d}
                num-threads: 2
                hosts: {default: {paths: {/: {file.dir: %s}}}}
                """.formatted(port, folder.path());
        ProcessBuilder command =
                Launcher.command("-c", folder.write("a.conf", config).toString());
        // A suite that was started in the background ignores SIGINT, and so would its children.
        command.command().addAll(0, List.of("perl", "-e", "$SIG{INT} = 'DEFAULT'; exec @ARGV"));
        Running d2o = Programs.start(command);
        d2o.awaitOutput("is ready to serve requests");
        return d2o;
    }

    private RawConnection startDownload() throws IOException {
        try (var file = new RandomAccessFile(folder.resolve("large").toFile(), "rw")) {
            file.setLength(LARGE);
        }
        var connection = RawConnection.to(port);
        connection.send("GET /large HTTP/1.1\r\nHost: a\r\n\r\n");
        assertThat(connection.readHeadReply().status()).isEqualTo(200);
        return connection;
    }
}
