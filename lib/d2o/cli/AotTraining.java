package d2o.cli;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import d2o.cli.process.ExitCode;
import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * The run from which {@code bin/aot-cache} learns what a start needs: the real command line, a typical config and some
 * requests. It writes into the working directory.
 */
final class AotTraining {
    private static final List<String> PATHS = List.of("/ruby?a=1", "/file", "/proxy/ruby", "/h2c/ruby");
    private static final int ROUNDS = 50;
    private static final Duration TIMEOUT = Duration.ofMinutes(5);

    private AotTraining() {}

    static void main() {
        try {
            int port = freePort();
            Path config = writeConfig(port);
            Thread.ofPlatform().start(() -> Main.main(new String[] {"-c", config.toString()}));
            for (int round = 0; round < ROUNDS; round++) {
                for (String path : PATHS) get(port, path);
            }
            System.exit(ExitCode.OK);
        } catch (IOException | InterruptedException e) {
            System.err.println("the training run failed: " + e);
            System.exit(ExitCode.SOFTWARE);
        }
    }

    private static int freePort() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    private static Path writeConfig(int port) throws IOException {
        try (InputStream in = requireNonNull(AotTraining.class.getResourceAsStream("training.conf"))) {
            String config = new String(in.readAllBytes(), UTF_8).replace("$PORT", Integer.toString(port));
            // As nobody, the JVM could not write its recording.
            if (System.getProperty("user.name").equals("root")) config += "user: root\n";
            return Files.writeString(Path.of("training.conf"), config);
        }
    }

    private static void get(int port, String path) throws IOException, InterruptedException {
        try (Socket socket = connect(port)) {
            socket.setSoTimeout((int) TIMEOUT.toMillis());
            String request = "GET " + path + " HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\nConnection: close\r\n\r\n";
            socket.getOutputStream().write(request.getBytes(US_ASCII));
            String reply = new String(socket.getInputStream().readAllBytes(), US_ASCII);
            if (!reply.startsWith("HTTP/1.1 200")) throw new IOException(path + " answered " + reply);
        }
    }

    /** A server that fails to start ends the JVM. */
    private static Socket connect(int port) throws IOException, InterruptedException {
        for (long deadline = System.nanoTime() + TIMEOUT.toNanos(); ; Thread.sleep(100)) {
            try {
                return new Socket(InetAddress.getLoopbackAddress(), port);
            } catch (ConnectException e) {
                if (System.nanoTime() - deadline > 0) throw e;
            }
        }
    }
}
