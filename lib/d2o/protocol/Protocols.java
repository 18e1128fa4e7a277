package d2o.protocol;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.core.Connection;
import d2o.core.Router;
import d2o.loop.Loop;
import d2o.protocol.http1.Http1Session;
import d2o.protocol.http2.Http2Session;
import d2o.protocol.wire.ConnectionWriter;
import d2o.protocol.wire.Peer;
import d2o.protocol.wire.ProtocolSession;
import d2o.protocol.wire.UploadRate;
import io.netty.channel.Channel;
import io.netty.handler.ssl.ApplicationProtocolNames;
import java.time.Duration;
import java.util.function.Supplier;

/** The way from an accepted channel to its requests. */
public final class Protocols {
    public static final Feature FEATURE = Feature.of(
            "Connections",
            Directive.named("send-timeout")
                    .at(Level.GLOBAL)
                    .doc("Seconds for which a client may take nothing of a response before it is dropped;"
                            + " 0 for no limit. Default: 60.")
                    .example("send-timeout: 30")
                    .sets(ConnectionWriter.SEND_TIMEOUT, Node::seconds),
            Directive.named("min-upload-rate")
                    .doc("The bytes a second at which a request's body must arrive, over each 10 seconds of waiting for"
                            + " it. A slower one gets 408; 0 for no limit. Default: 256.")
                    .example("min-upload-rate: 0")
                    .sets(UploadRate.MINIMUM, Node::bytes));

    private Protocols() {}

    /**
     * Serves {@code channel} until it closes. Call it on the loop, after any TLS handshake.
     *
     * @param routers is asked for each request, so that an open connection follows a reload
     */
    public static void serve(Channel channel, Loop loop, Supplier<Router> routers, Connection connection) {
        if (!channel.isActive()) return;
        Peer peer = new Peer(loop, routers, connection, loop.memory().open(channel));
        Connection.Tls tls = connection.tls();
        boolean http2 = tls != null && ApplicationProtocolNames.HTTP_2.equals(tls.applicationProtocol());
        channel.pipeline().addLast(http2 ? Http2Session.create(channel, peer) : new Http1Session(channel, peer));
        channel.config().setAutoRead(true);
    }

    /** Takes no new requests, and closes once the open ones have finished. Safe from any thread. */
    public static void drain(Channel channel) {
        channel.eventLoop().execute(() -> {
            ProtocolSession session = channel.pipeline().get(ProtocolSession.class);
            if (session == null) channel.close();
            else session.drain();
        });
    }

    /** For how long {@code channel} has had no request; zero while it has one. Call it on the loop. */
    public static Duration idleTime(Channel channel) {
        ProtocolSession session = channel.pipeline().get(ProtocolSession.class);
        return session == null ? Duration.ZERO : session.activity().idleTime();
    }
}
