package bench.client;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Many connections that stay open together. */
public final class OpenConnections implements AutoCloseable {
    public interface Dialer {
        CheckedConnection dial(int port) throws IOException;
    }

    private final List<CheckedConnection> connections = new ArrayList<>();

    /** Opens {@code count} more, and has each make one request. */
    public void grow(int count, Dialer dialer, int port, CheckedRequest request) throws IOException {
        for (int i = 0; i < count; i++) {
            connections.add(dialer.dial(port));
            connections.getLast().exchange(List.of(request));
        }
    }

    public List<CheckedConnection> connections() {
        return connections;
    }

    @Override
    public void close() throws IOException {
        while (!connections.isEmpty()) connections.removeLast().close();
    }
}
