package d2o.protocol.http3;

import static io.netty.handler.codec.http3.Http3ErrorCode.H3_REQUEST_REJECTED;

import d2o.core.settings.Settings;
import d2o.http.Failure;
import d2o.http.Version;
import d2o.protocol.wire.ConnectionActivity;
import d2o.protocol.wire.FieldBlocks;
import d2o.protocol.wire.Peer;
import d2o.protocol.wire.ProtocolSession;
import d2o.protocol.wire.RequestRules;
import d2o.protocol.wire.WriteBacklog;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.handler.codec.http3.DefaultHttp3SettingsFrame;
import io.netty.handler.codec.http3.Http3;
import io.netty.handler.codec.http3.Http3ControlStreamFrame;
import io.netty.handler.codec.http3.Http3ErrorCode;
import io.netty.handler.codec.http3.Http3Exception;
import io.netty.handler.codec.http3.Http3ServerConnectionHandler;
import io.netty.handler.codec.http3.Http3Settings;
import io.netty.handler.codec.quic.QuicChannel;
import io.netty.handler.codec.quic.QuicException;
import io.netty.handler.codec.quic.QuicStreamChannel;
import io.netty.handler.codec.quic.QuicStreamType;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** An HTTP/3 connection: Netty keeps the protocol's state, and each request has a {@link RequestStream}. */
public final class Http3Session extends ChannelInboundHandlerAdapter implements ProtocolSession {
    /** Less than the other protocols allow, because here every stream may be in the middle of a head at once. */
    private static final int MAX_HEAD_BYTES = 128 * 1024;

    /**
     * After so many streams were cut short, the client is asked to connect anew. That bounds the work which it can start
     * and abandon, and what Netty keeps of such streams until their connection closes.
     */
    private static final int MAX_CUT_STREAMS = 256;

    private final QuicChannel channel;
    private final Peer peer;
    private final RequestRules rules;
    private final FieldBlocks fields;
    private final ConnectionActivity activity;
    private final WriteBacklog backlog = new WriteBacklog();
    private final Http3Timeouts timeouts;
    private final Http3Shutdown shutdown;
    private final int maxStreams;
    private final Set<RequestStream> open = new LinkedHashSet<>();
    private int cutStreams;
    private int stoppedUploads;

    /** @param limits the global settings from which the connection's codec was built */
    private Http3Session(QuicChannel channel, Peer peer, Settings limits) {
        this.channel = channel;
        this.peer = peer;
        this.rules = new RequestRules(peer);
        this.fields = new FieldBlocks(peer.connection().scheme(), Version.HTTP_3, rules);
        this.activity = new ConnectionActivity(peer);
        this.maxStreams = limits.get(Http3Directives.MAX_STREAMS);
        this.timeouts = new Http3Timeouts(this, limits.get(Http3Directives.IDLE_TIMEOUT));
        this.shutdown = new Http3Shutdown(this, maxStreams);
    }

    /**
     * Serves {@code channel} until it closes. Call it on the loop, after the handshake.
     *
     * @param limits what {@link Http3Directives#codec} was given
     */
    public static void serve(QuicChannel channel, Peer peer, Settings limits) {
        Http3Session session = new Http3Session(channel, peer, limits);
        var settings = new DefaultHttp3SettingsFrame(new Http3Settings().maxFieldSectionSize(MAX_HEAD_BYTES));
        var requests = new ChannelInitializer<QuicStreamChannel>() {
            @Override
            protected void initChannel(QuicStreamChannel stream) {
                session.accept(stream);
            }
        };
        // Without QPACK's dynamic table no stream waits for another.
        var codec = new Http3ServerConnectionHandler(requests, new Quiet(), null, settings, true);
        channel.pipeline().addLast(codec, session);
    }

    @Override
    public void drain() {
        shutdown.begin();
    }

    @Override
    public ConnectionActivity activity() {
        return activity;
    }

    // Events of the connection.

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        timeouts.onIdle();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (message instanceof QuicStreamChannel stream && stream.type() == QuicStreamType.UNIDIRECTIONAL) {
            stream.pipeline().addLast(new Quiet());
        }
        context.fireChannelRead(message);
    }

    /** Netty holds its packets back until this returns, so the responses that are ready by then share them. */
    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        context.fireChannelReadComplete();
        peer.loop().deferred().runNow();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        // quiche closes the connection itself if a packet calls for that.
        if (cause instanceof QuicException) return;
        if (!(cause instanceof Http3Exception)) peer.report(cause);
        context.close();
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        timeouts.cancel();
        shutdown.cancel();
        activity.markClosed();
    }

    // Streams.

    private void accept(QuicStreamChannel channel) {
        // A stream that the client stops gives up its place at once, before we have noticed.
        if (open.size() >= maxStreams) streams().forEach(RequestStream::checkStopped);
        boolean admitted = open.size() < 2 * maxStreams && shutdown.admits(channel.streamId());
        RequestStream stream = new RequestStream(this, channel);
        channel.pipeline().addLast(stream);
        open.add(stream);
        activity.markActive();
        timeouts.onBusy();
        if (!admitted) stream.reset(H3_REQUEST_REJECTED, Failure.clientLeft());
    }

    /** The stream needs nothing more from us. Later calls do nothing. */
    void release(RequestStream stream, boolean cutShort) {
        if (!open.remove(stream) || !channel.isActive()) return;
        shutdown.awaitDelivery(stream.id());
        if (cutShort && ++cutStreams == MAX_CUT_STREAMS) shutdown.refuseNewStreams();
        if (!open.isEmpty()) return;
        activity.markIdle();
        timeouts.onIdle();
        shutdown.closeIfDone();
    }

    /** quiche may never give such a stream's place back, so the client is sent away before it runs out of them. */
    void onUploadStopped() {
        if (++stoppedUploads >= maxStreams / 2) shutdown.refuseNewStreams();
    }

    List<RequestStream> streams() {
        return List.copyOf(open);
    }

    boolean isIdle() {
        return open.isEmpty();
    }

    void writeControl(Http3ControlStreamFrame frame) {
        QuicStreamChannel control = Http3.getLocalControlStream(channel);
        if (control != null) control.writeAndFlush(frame);
    }

    void count(Http3ErrorCode error) {
        String name = error.name().toLowerCase(Locale.ROOT).replace("h3_", "").replace("_error", "");
        peer.count("http3-errors." + name.replace('_', '-'));
    }

    // The session's parts.

    QuicChannel channel() {
        return channel;
    }

    Peer peer() {
        return peer;
    }

    WriteBacklog backlog() {
        return backlog;
    }

    RequestRules rules() {
        return rules;
    }

    FieldBlocks fields() {
        return fields;
    }

    Http3Shutdown shutdown() {
        return shutdown;
    }

    /** Ends the pipeline of a client's one-way stream. The codec has dealt with any fault, and Netty would log it. */
    private static final class Quiet extends ChannelInboundHandlerAdapter {
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {}
    }
}
