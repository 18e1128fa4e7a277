package d2o.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;

/** A backend that does what its script says, for the faults that no real server shows on demand. */
public final class MockBackend implements AutoCloseable {
    private static final int BACKLOG = 4096;

    /**
     * Runs on a thread of its own for each connection, which is closed afterwards. If the peer goes away, the script
     * just ends. Any other failure, such as an assertion's, is thrown by {@link MockBackend#close}.
     */
    public interface Script {
        void run(Connection connection) throws Exception;
    }

    private final ServerSocket listener =
            Unchecked.get(() -> new ServerSocket(0, BACKLOG, InetAddress.getLoopbackAddress()));
    private final Queue<Connection> connections = new ConcurrentLinkedQueue<>();
    private final Queue<String> requests = new ConcurrentLinkedQueue<>();
    private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
    private final Thread acceptor;

    private MockBackend(Script script) {
        acceptor = Thread.ofVirtual().start(() -> accept(script));
    }

    public static MockBackend start(Script script) {
        return new MockBackend(script);
    }

    /**
     * Reads each request with its body and sends {@code rawResponse}. The connection is kept if that response says
     * where it ends and does not ask to close.
     */
    public static MockBackend answering(String rawResponse) {
        Reply response = Reply.ofHead(
                rawResponse.lines().takeWhile(line -> !line.isEmpty()).toList());
        return start(connection -> {
            do {
                connection.readBody(connection.readHead());
                connection.send(rawResponse);
            } while (isPersistent(response));
        });
    }

    /** Reads each request's head and never answers. It counts down when the client closes that connection. */
    public static MockBackend silent(CountDownLatch closed) {
        return start(connection -> {
            connection.readHead();
            connection.awaitClose();
            closed.countDown();
        });
    }

    private static boolean isPersistent(Reply response) {
        return response.statusLine().startsWith("HTTP/1.1")
                && !"close".equalsIgnoreCase(response.header("connection"))
                && (response.header("content-length") != null || response.header("transfer-encoding") != null);
    }

    public int port() {
        return listener.getLocalPort();
    }

    public String url(String path) {
        return "http://127.0.0.1:" + port() + path;
    }

    /** How many connections were accepted so far. */
    public int connections() {
        return connections.size();
    }

    /** The heads that scripts have read so far. */
    public List<String> requests() {
        return List.copyOf(requests);
    }

    @Override
    public void close() {
        Unchecked.run(listener::close);
        Unchecked.run(acceptor::join);
        connections.forEach(Connection::close);
        if (!failures.isEmpty()) throw new AssertionError("the backend's script failed", failures.peek());
    }

    private void accept(Script script) {
        try {
            while (true) {
                var connection = new Connection(listener.accept());
                connections.add(connection);
                Thread.ofVirtual().start(() -> serve(script, connection));
            }
        } catch (IOException e) {
            if (!listener.isClosed()) failures.add(e);
        }
    }

    private void serve(Script script, Connection connection) {
        try {
            script.run(connection);
        } catch (IOException | UncheckedIOException peerLeft) {
            // The client is free to hang up at any time.
        } catch (Exception | AssertionError e) {
            failures.add(e);
        } finally {
            connection.close();
        }
    }

    public final class Connection extends Wire {
        private Connection(Socket socket) {
            super(socket);
        }

        @Override
        public String readHead() {
            String head = super.readHead();
            requests.add(head);
            return head;
        }

        /** Reads the body that {@code head} announces, if any. */
        public byte[] readBody(String head) {
            Reply fields = Reply.ofHead(head.lines().toList());
            if (fields.header("transfer-encoding") != null) return readChunkedBody();
            String length = fields.header("content-length");
            return readBytes(length == null ? 0 : Integer.parseInt(length));
        }
    }
}
