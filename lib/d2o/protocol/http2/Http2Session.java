package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.ENHANCE_YOUR_CALM;
import static io.netty.handler.codec.http2.Http2Error.INTERNAL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;

import d2o.core.Timeline;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Version;
import d2o.loop.ConnectionMemory;
import d2o.protocol.http2.framing.FramedConnection;
import d2o.protocol.http2.framing.Priority;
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
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Settings;
import java.io.IOException;
import java.util.List;
import java.util.Locale;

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

    /** When the latest bytes were read. The requests among them share it. */
    private long readAt;

    private int openExchanges;
    private boolean broken;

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
    }

    public static Http2Session create(Channel channel, Peer peer) {
        return new Http2Session(channel, peer);
    }

    /** Answers, as stream 1, the HTTP/1.1 request that asked for this protocol. It has no body. */
    public void serveUpgraded(Request asked, Http2Settings settings) {
        try {
            serve(open(frames.openUpgraded(settings), overHttp2(asked), 0, Priority.DEFAULT));
        } catch (Http2Exception e) {
            fail(e);
        }
    }

    @Override
    public void drain() {
        if (!broken) shutdown.begin();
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
            if (broken) bytes.skipBytes(bytes.readableBytes());
            else frames.read(context, bytes);
        } catch (Http2Exception.StreamException e) {
            onStreamError(e);
        } catch (Http2Exception e) {
            fail(e);
        } catch (RuntimeException e) {
            peer.report(e);
            // Without the exception's message, which is not for the client.
            fail(INTERNAL_ERROR, "");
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
        if (markBroken() && !frames.hasSentGoAway()) peer.count("http2.read-closed");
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
            open(stream, fields.unreadable(head), bodyLength, stream.priority()).refuse(failure);
            // A few bytes can stand for such a head, and decoding it is work in vain.
            if (head.isTooLarge()) onAbandoned();
            return;
        }
        Http2Transport transport = open(stream, request, bodyLength, stream.priority());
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
        if (!markBroken()) return;
        if (cause instanceof IOException) peer.count("http2.write-closed");
        peer.report(cause);
        channel.close();
    }

    // Streams.

    Http2Transport open(Stream stream, Request request, long bodyLength, Priority priority) {
        Http2Transport transport = new Http2Transport(this, stream, request, bodyLength, priority);
        stream.setListener(transport);
        // A stream can close while its response is still unwritten, so the limit on streams alone is no bound.
        if (++openExchanges > maxOpenExchanges) fail(ENHANCE_YOUR_CALM, "too many responses are unread");
        activity.markActive();
        timeouts.onBusy();
        return transport;
    }

    private void serve(Http2Transport transport) {
        if (broken) return;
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

    void reset(Stream stream, Http2Error error) {
        if (stream.isClosed()) return;
        if (error != NO_ERROR) count(error);
        frames.reset(stream, error);
    }

    void onExchangeEnd(Http2Transport transport, boolean finished) {
        openExchanges--;
        if (!transport.isPush()) admission.leave(transport, finished);
        checkIdle();
    }

    void onAbandoned() {
        if (!broken && !admission.noteAbandoned()) fail(ENHANCE_YOUR_CALM, "too many requests were abandoned");
    }

    void checkIdle() {
        if (broken || !isIdle()) return;
        activity.markIdle();
        timeouts.onIdle();
        shutdown.closeIfDone();
    }

    boolean isIdle() {
        return openExchanges == 0 && frames.streams().isEmpty();
    }

    // Errors.

    /** Provoking a reset abandons a stream just as sending one does. */
    private void onStreamError(Http2Exception.StreamException error) {
        count(error.error());
        Stream stream = frames.streams().get(error.streamId());
        if (stream != null && stream.listener() instanceof Http2Transport transport) transport.abandon();
        try {
            frames.refuse(error);
            onAbandoned();
        } catch (Http2Exception e) {
            fail(e);
        }
    }

    private void fail(Http2Exception error) {
        fail(error.error(), String.valueOf(error.getMessage()));
    }

    private void fail(Http2Error error, String reason) {
        if (!markBroken()) return;
        count(error);
        shutdown.abort(error, reason);
    }

    /** From now on nothing is read, and no request starts. False if that was so already. */
    private boolean markBroken() {
        if (broken) return false;
        broken = true;
        admission.close();
        return true;
    }

    private void count(Http2Error error) {
        String name =
                error.name().toLowerCase(Locale.ROOT).replace("_error", "").replace('_', '-');
        peer.count("http2-errors." + name);
    }

    // The session's parts.

    FramedConnection frames() {
        return frames;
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
