package d2o.testing;

import java.net.InetAddress;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

/** The real {@code bin/d2o} with a heap of 256 MB and one event loop, serving on a free port of 127.0.0.1. */
public final class ServerProcess implements AutoCloseable {
    private final Scratch folder = Scratch.create();
    private final int port = Programs.freePort();
    private final Programs.Running program;

    public ServerProcess(String globalYaml, String pathsYaml) {
        this(globalYaml, pathsYaml, command -> command);
    }

    public ServerProcess(String globalYaml, String pathsYaml, UnaryOperator<ProcessBuilder> adjust) {
        String config = "listen: {host: 127.0.0.1, port: %d}\nnum-threads: 1\n%s\nhosts:\n  default:\n    paths:\n%s"
                .formatted(port, globalYaml, pathsYaml.indent(6));
        ProcessBuilder command =
                Launcher.command("-c", folder.write("d2o.conf", config).toString());
        command.environment().merge("JAVA_OPTS", " -Xmx256m", String::concat);
        program = Programs.start(adjust.apply(command));
    }

    public ServerProcess whenReady() {
        program.awaitOutput("is ready to serve requests");
        return this;
    }

    public int port() {
        return port;
    }

    public Programs.Running program() {
        return program;
    }

    /** @param source an address in 127.0.0.0/8 */
    public RawConnection connectFrom(String source) {
        return RawConnection.over(Unchecked.get(
                () -> new Socket(InetAddress.getLoopbackAddress(), port, InetAddress.ofLiteral(source), 0)));
    }

    public Reply get(String path, String... fields) {
        return getFrom("127.0.0.1", path, fields);
    }

    public Reply getFrom(String source, String path, String... fields) {
        try (var client = connectFrom(source)) {
            client.send(head(path, fields));
            return client.readReply();
        }
    }

    /** The reply may come before the whole body has been sent. */
    public Reply post(String path, byte[] body) {
        try (var client = RawConnection.to(port)) {
            client.send(postHead(path, body.length));
            CompletableFuture.runAsync(() -> client.send(body), Thread::startVirtualThread);
            return client.readReply();
        }
    }

    public static String postHead(String path, long length) {
        return "POST " + path + " HTTP/1.1\r\nhost: site\r\ncontent-length: " + length + "\r\n\r\n";
    }

    public static String head(String path, String... fields) {
        StringBuilder head = new StringBuilder("GET " + path + " HTTP/1.1\r\nhost: site\r\n");
        for (String field : fields) head.append(field).append("\r\n");
        return head + "\r\n";
    }

    @Override
    public void close() {
        program.close();
        folder.close();
    }
}
