package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.ENHANCE_YOUR_CALM;

import d2o.core.Timeline;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Version;
import d2o.loop.ConnectionMemory;
import d2o.protocol.http2.framing.FramedConnection;
import d2o.protocol.http2.framing.Stream;
import d2o.protocol.wire.ConnectionActivity;
import d2o.protocol.wire.ConnectionWriter;
import d2o.protocol.wire.FieldBlock;
import d2o.protocol.wire.FieldBlocks;
import d2o.protocol.wire.Peer;
import d2o.protocol.wire.ProtocolSession;
import d2o.protocol.wire.RequestRules;
import d2o.protocol.wire.WriteBacklog;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Settings;
import java.util.List;

/** An HTTP/2 connection: it gives each stream of a {@link FramedConnection} an {@link Http2Transport}. */
public final class Http2Session extends ByteToMessageDecoder implements ProtocolSession, FramedConnection.Listener {
    /** No more than this goes in one write, and a chunk of a file should not take several. */
    private static final WriteBufferWaterMark WATER_MARK = new WriteBufferWaterMark(64 * 1024, 160 * 1024);

    private final Channel channel;
    private final Peer peer;
    private final RequestRules rules;
    private final FieldBlocks fields;
    private final ConnectionWriter connectionWriter;
    private final FramedConnection frames;
    private final ConnectionMemory.Gauge input;
    private final ConnectionActivity activity;
    private final WriteBacklog backlog = new WriteBacklog();
    private final StreamAdmission admission;
    private final ReceiveWindows windows;
    private final ServerPush pushes = new ServerPush(this);
    private final RenderBlockingOrder ordering;
    private final int maxOpenExchanges;
    private final Http2Timeouts timeouts;
    private final Http2Shutdown shutdown;
    private final Http2Errors errors;

    /** When the latest bytes were read. The requests among them share it. */
    private long readAt;

    private int openExchanges;

    private Http2Session(Channel channel, Peer peer) {
        this.channel = channel;
        this.peer = peer;
        this.rules = new RequestRules(peer);
        this.fields = new FieldBlocks(peer.connection().scheme(), Version.HTTP_2, rules);
        this.connectionWriter = new ConnectionWriter(channel, peer);
        this.frames = new FramedConnection(peer.setting(Http2Directives.MAX_STREAMS), connectionWriter, this);
        this.input = peer.connectionMemory().newGauge();
        this.activity = new ConnectionActivity(peer);
        this.admission = new StreamAdmission(peer);
        this.windows = new ReceiveWindows(frames, peer);
        this.ordering = new RenderBlockingOrder(frames);
        this.maxOpenExchanges = 2 * frames.maxStreams() + ServerPush.MAX_OPEN;
        this.timeouts = new Http2Timeouts(this, peer);
        this.shutdown = new Http2Shutdown(this, peer);
        this.errors = new Http2Errors(peer, frames, admission, shutdown);
    }

    public static Http2Session create(Channel channel, Peer peer) {
        return new Http2Session(channel, peer);
    }

    /** Answers, as stream 1, the HTTP/1.1 request that asked for this protocol. It has no body. */
    public void serveUpgraded(Request asked, Http2Settings settings) {
        try {
            serve(open(frames.openUpgraded(settings), overHttp2(asked), 0));
        } catch (Http2Exception e) {
            errors.onClientError(e);
        }
    }

    @Override
    public void drain() {
        if (!errors.isBroken()) shutdown.begin();
    }

    @Override
    public ConnectionActivity activity() {
        return activity;
    }

    // Events of the channel.

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        channel.config().setWriteBufferWaterMark(WATER_MARK);
        frames.start(context);
        timeouts.onIdle();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) throws Exception {
        connectionWriter.beginRead();
        readAt = System.nanoTime();
        super.channelRead(context, bytes);
        input.set(frames.heldBytes() + internalBuffer().capacity());
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf bytes, List<Object> out) {
        try {
            if (errors.isBroken()) bytes.skipBytes(bytes.readableBytes());
            else frames.read(context, bytes);
        } catch (Http2Exception e) {
            errors.onClientError(e);
        } catch (RuntimeException e) {
            errors.onInternalError(e);
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        discardSomeReadBytes();
        peer.loop().deferred().runNow();
        connectionWriter.endRead();
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (!channel.isWritable()) return;
        connectionWriter.measureQueue();
        connectionWriter.flushSoon();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        peer.report(cause);
        context.close();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) throws Exception {
        errors.onChannelClosed();
        super.channelInactive(context);
        frames.close();
    }

    @Override
    protected void handlerRemoved0(ChannelHandlerContext context) {
        timeouts.cancel();
        shutdown.cancel();
        connectionWriter.release();
        activity.markClosed();
    }

    // Events of the framing.

    @Override
    public void onRequest(Stream stream, FieldBlock head) {
        long bodyLength = stream.isReceiving() ? head.contentLength() : 0;
        Request request;
        try {
            request = fields.request(head);
        } catch (Failure failure) {
            open(stream, fields.unreadable(head), bodyLength).refuse(failure);
            // A few bytes can stand for such a head, and decoding it is work in vain.
            if (head.isTooLarge()) errors.onAbandoned();
            return;
        }
        Http2Transport transport = open(stream, request, bodyLength);
        transport.exchange().timeline().mark(Timeline.Step.REQUEST_HEADERS, readAt);
        fields.hold(transport.exchange());
        serve(transport);
    }

    @Override
    public void onWindowUpdate() {
        timeouts.onConnectionWindowUpdate();
    }

    @Override
    public void onPingAck() {
        shutdown.onPingAck();
    }

    @Override
    public void onWriteFailure(Throwable cause) {
        errors.onWriteFailure(cause);
        channel.close();
    }

    // Streams.

    Http2Transport open(Stream stream, Request request, long bodyLength) {
        Http2Transport transport = new Http2Transport(this, stream, request, bodyLength);
        stream.setListener(transport);
        // A stream can close while its response is still unwritten, so the limit on streams alone is no bound.
        if (++openExchanges > maxOpenExchanges) errors.fail(ENHANCE_YOUR_CALM, "too many responses are unread");
        activity.markActive();
        timeouts.onBusy();
        return transport;
    }

    private void serve(Http2Transport transport) {
        if (errors.isBroken()) return;
        Failure refusal = rules.refusal(transport.exchange().originalRequest());
        if (refusal == null) admission.admit(transport);
        else transport.refuse(refusal);
    }

    List<Http2Transport> activeTransports() {
        return frames.streams().all().stream()
                .<Http2Transport>mapMulti((stream, found) -> {
                    if (stream.listener() instanceof Http2Transport transport) found.accept(transport);
                })
                .toList();
    }

    void onExchangeEnd(Http2Transport transport, boolean finished) {
        openExchanges--;
        if (!transport.isPush()) admission.leave(transport, finished);
        checkIdle();
    }

    void checkIdle() {
        if (errors.isBroken() || !isIdle()) return;
        activity.markIdle();
        timeouts.onIdle();
        shutdown.closeIfDone();
    }

    boolean isIdle() {
        return openExchanges == 0 && frames.streams().isEmpty();
    }

    // The session's parts.

    FramedConnection frames() {
        return frames;
    }

    Http2Errors errors() {
        return errors;
    }

    Channel channel() {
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

    ConnectionWriter connectionWriter() {
        return connectionWriter;
    }

    ReceiveWindows windows() {
        return windows;
    }

    ServerPush pushes() {
        return pushes;
    }

    RenderBlockingOrder ordering() {
        return ordering;
    }

    Http2Shutdown shutdown() {
        return shutdown;
    }

    /** The same request, as one that this protocol carried. */
    static Request overHttp2(Request request) {
        Headers headers = request.headers().removeHopByHop();
        return new Request(
                request.method(),
                request.scheme(),
                request.authority(),
                request.target(),
                Version.HTTP_2,
                headers,
                request.body());
    }
}
