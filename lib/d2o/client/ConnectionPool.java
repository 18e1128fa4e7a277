package d2o.client;

import d2o.dial.ConnectionErrors;
import d2o.dial.Endpoint;
import d2o.loop.Loop;
import io.netty.channel.Channel;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One loop's connections to one endpoint, and the calls that wait for one. */
final class ConnectionPool {
    static final List<String> COLUMNS = List.of("Backend", "Protocol", "Connections", "Idle", "Requests", "Waiting");

    private final ConnectionPools pools;
    private final Endpoint endpoint;
    private final Set<ClientConnection> connections = new HashSet<>();

    /** The last one in is used first, so that those which a burst left behind can expire. */
    private final SequencedSet<ClientConnection> withRoom = new LinkedHashSet<>();

    private final SequencedSet<ClientCall> waiting = new LinkedHashSet<>();
    private final SequencedSet<Future<ClientConnection>> dials = new LinkedHashSet<>();

    /** How many waiting calls one dial is expected to serve: a guess until the first connection has been made. */
    private int callsPerConnection;

    ConnectionPool(ConnectionPools pools, Endpoint endpoint) {
        this.pools = pools;
        this.endpoint = endpoint;
        this.callsPerConnection = Math.max(1, endpoint.maxStreams());
    }

    Loop loop() {
        return pools.loop();
    }

    Endpoint endpoint() {
        return endpoint;
    }

    /** One for each of {@link #COLUMNS}. */
    List<?> cells() {
        boolean multiplexed = connections.stream().anyMatch(Http2ClientConnection.class::isInstance);
        return List.of(
                endpoint,
                endpoint.tunnelGate() != null ? "TCP" : multiplexed ? "HTTP/2" : "HTTP/1.1",
                connections.size(),
                connections.stream()
                        .filter(connection -> connection.activeCalls() == 0)
                        .count(),
                connections.stream().mapToInt(ClientConnection::activeCalls).sum(),
                waiting.size());
    }

    /** Gives the call a stream, or tells it that there will be none; now or later. */
    void admit(ClientCall call) {
        ClientConnection connection = call.needsFreshConnection() ? null : takeWithRoom();
        if (connection != null) {
            connection.open(call);
            return;
        }
        waiting.add(call);
        dialAsNeeded();
    }

    /** The call waits no longer. */
    void withdraw(ClientCall call) {
        if (waiting.remove(call) && dials.size() > dialsNeeded())
            dials.getLast().cancel(false);
        forgetIfUnused();
    }

    /** The connection has room again, or for the first time. */
    void offer(ClientConnection connection) {
        if (pools.isClosed() && connection.activeCalls() == 0 && connection.isUsed()) connection.close();
        while (connection.hasRoom()) {
            ClientCall call = nextFor(connection);
            if (call == null) {
                withRoom.add(connection);
                return;
            }
            waiting.remove(call);
            connection.open(call);
        }
    }

    void close() {
        List<ClientCall> unserved = List.copyOf(waiting);
        unserved.forEach(call -> call.onBroken(Fault.UNCONNECTED, "the server is stopping"));
        List.copyOf(dials).forEach(dial -> dial.cancel(false));
        List.copyOf(connections).forEach(ClientConnection::close);
    }

    private @Nullable ClientConnection takeWithRoom() {
        while (!withRoom.isEmpty()) {
            ClientConnection connection = withRoom.getLast();
            if (connection.hasRoom()) return connection;
            withRoom.removeLast();
        }
        return null;
    }

    private @Nullable ClientCall nextFor(ClientConnection connection) {
        if (waiting.isEmpty()) return null;
        ClientCall call = waiting.getFirst();
        return call.needsFreshConnection() && connection.isUsed() ? null : call;
    }

    private int dialsNeeded() {
        return Math.ceilDiv(waiting.size(), callsPerConnection);
    }

    private void dialAsNeeded() {
        while (dials.size() < dialsNeeded()) {
            ClientOptions options = waiting.getLast().options();
            String refusal = pools.admitConnection(endpoint.address(), options);
            if (refusal == null) dial(options);
            else waiting.removeLast().onBroken(Fault.OVERLOADED, refusal);
        }
        forgetIfUnused();
    }

    private void dial(ClientOptions options) {
        Future<ClientConnection> dial = pools.dialer()
                .connect(pools.loop(), endpoint, options.attemptDelay, channel -> handshake(channel, options));
        dials.add(dial);
        // Each call has its own timer. This one ends a dial that has outlived the call that it was made for.
        Future<?> expiry = pools.loop().schedule(options.connectTimeout.multipliedBy(2), () -> dial.cancel(false));
        dial.addListener(_ -> {
            expiry.cancel(false);
            dials.remove(dial);
            if (dial.isSuccess()) adopt(dial.getNow());
            else dialFailed(dial);
            dialAsNeeded();
        });
    }

    private Future<ClientConnection> handshake(Channel channel, ClientOptions options) {
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        if (tls == null ? endpoint.triesHttp2() : ApplicationProtocolNames.HTTP_2.equals(tls.applicationProtocol())) {
            Http2ClientConnection connection = new Http2ClientConnectionBuilder(this, channel, options).build();
            channel.pipeline().addLast(connection);
            return connection.ready();
        }
        return loop().eventLoop().newSucceededFuture(new Http1ClientConnection(this, channel, options.keepalive));
    }

    private void adopt(ClientConnection connection) {
        callsPerConnection = connection.capacity();
        connections.add(connection);
        offer(connection);
        connection.closeFuture().addListener(_ -> {
            pools.connectionGone(endpoint.address());
            connections.remove(connection);
            withRoom.remove(connection);
            forgetIfUnused();
        });
    }

    private void dialFailed(Future<ClientConnection> dial) {
        pools.connectionGone(endpoint.address());
        if (dial.isCancelled()) return;
        Throwable cause = dial.cause();
        // A listener may call again at once. That call must get a dial of its own, and not this one's failure.
        List<ClientCall> failed = new ArrayList<>();
        while (dials.size() < dialsNeeded()) failed.add(waiting.removeFirst());
        failed.forEach(call -> call.onBroken(Fault.ofConnecting(cause), ConnectionErrors.describe(cause)));
    }

    private void forgetIfUnused() {
        if (connections.isEmpty() && dials.isEmpty() && waiting.isEmpty()) pools.forget(endpoint, this);
    }
}
