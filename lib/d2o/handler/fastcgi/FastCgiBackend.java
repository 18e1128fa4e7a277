package d2o.handler.fastcgi;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.core.service.Service;
import d2o.http.Authority;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One FastCGI application: how to reach it, and each loop's idle connections to it. */
final class FastCgiBackend implements Service {
    private static final int MAX_IDLE_PER_LOOP = 64;

    private final String name;
    private final Supplier<Authority> address;
    private final Client client;
    private final ClientOptions options;
    private final Duration ioTimeout;
    private final Duration keepalive;
    private final PerLoop<SequencedSet<FastCgiConnection>> idle = new PerLoop<>(_ -> new LinkedHashSet<>());

    /** @param address is first asked for once the server has started */
    FastCgiBackend(
            String name,
            Supplier<Authority> address,
            Client client,
            ClientOptions options,
            Duration ioTimeout,
            Duration keepalive) {
        this.name = name;
        this.address = address;
        this.client = client;
        this.options = options;
        this.ioTimeout = ioTimeout;
        this.keepalive = keepalive;
    }

    String name() {
        return name;
    }

    Duration ioTimeout() {
        return ioTimeout;
    }

    boolean keepsConnections() {
        return keepalive.isPositive();
    }

    Future<Channel> dial(Loop loop) {
        return client.connect(loop, address.get(), options);
    }

    /** The last one in that is ready is used first, so that those which a burst left behind can expire. */
    @Nullable
    FastCgiConnection takeIdle(Loop loop) {
        SequencedSet<FastCgiConnection> connections = idle.get(loop);
        for (FastCgiConnection connection : connections.reversed()) {
            if (!connection.isReady()) continue;
            connections.remove(connection);
            return connection;
        }
        return connections.isEmpty() ? null : connections.removeFirst();
    }

    /** Takes a connection whose request has ended cleanly. */
    void offer(Loop loop, FastCgiConnection connection) {
        SequencedSet<FastCgiConnection> connections = idle.get(loop);
        if (keepsConnections() && connections.size() < MAX_IDLE_PER_LOOP && !connection.hasMoved()) {
            connections.add(connection);
            connection.becomeIdle(keepalive, () -> connections.remove(connection));
        } else {
            connection.close();
        }
    }

    @Override
    public void close() {
        idle.forEach(connections -> List.copyOf(connections).forEach(FastCgiConnection::close));
    }
}
