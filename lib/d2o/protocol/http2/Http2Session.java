package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.ENHANCE_YOUR_CALM;
import static io.netty.handler.codec.http2.Http2Error.INTERNAL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;
import static io.netty.handler.codec.http2.Http2Error.REFUSED_STREAM;
import static io.netty.handler.codec.http2.Http2Error.STREAM_CLOSED;

import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Version;
import d2o.loop.ConnectionMemory;
import d2o.protocol.wire.ConnectionActivity;
import d2o.protocol.wire.ConnectionWriter;
import d2o.protocol.wire.FieldBlocks;
import d2o.protocol.wire.Peer;
import d2o.protocol.wire.ProtocolSession;
import d2o.protocol.wire.RequestRules;
import d2o.protocol.wire.WriteBacklog;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2ConnectionDecoder;
import io.netty.handler.codec.http2.Http2ConnectionEncoder;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2Stream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** An HTTP/2 connection: Netty keeps the protocol's state, and each stream carries an {@link Http2Transport}. */
public final class Http2Session extends Http2ConnectionHandler implements ProtocolSession {
    /** The codec sends no more than this in one write, and a chunk of a file should not take several. */
    private static final WriteBufferWaterMark WATER_MARK = new WriteBufferWaterMark(64 * 1024, 160 * 1024);

    private final Channel channel;
    private final Peer peer;
    private final RequestRules rules;
    private final ConnectionWriter connectionWriter;
    private final ConnectionMemory.Gauge input;
    private final ConnectionActivity activity;
    private final WriteBacklog backlog = new WriteBacklog();
    private final StreamAdmission admission;
    private final ReceiveWindows windows;
    private final ServerPush pushes = new ServerPush(this);
    private final RenderBlockingOrder ordering = new RenderBlockingOrder(this);
    private final ResponseBatch batch;
    private final int maxOpenExchanges;
    private final Http2Timeouts timeouts;
    private final Http2Shutdown shutdown;
    private final Http2Connection.PropertyKey transportKey;
    private final ClosedStreams closedStreams = new ClosedStreams(connection());

    /** What has arrived since the last of the usual frames: the codec may be gathering it into a header block. */
    private long unframedBytes;

    private int openExchanges;
    private boolean broken;

    Http2Session(
            Http2ConnectionDecoder decoder,
            Http2ConnectionEncoder encoder,
            Http2Settings settings,
            Channel channel,
            Peer peer) {
        super(decoder, encoder, settings, true);
        this.channel = channel;
        this.peer = peer;
        this.rules = new RequestRules(peer);
        this.connectionWriter = new ConnectionWriter(channel, peer);
        this.input = peer.connectionMemory().newGauge();
        this.activity = new ConnectionActivity(peer);
        this.admission = new StreamAdmission(peer);
        this.windows = new ReceiveWindows(this, peer);
        this.batch = new ResponseBatch(this, encoder);
        this.maxOpenExchanges = 2 * peer.setting(Http2Directives.MAX_STREAMS) + ServerPush.MAX_OPEN;
        this.timeouts = new Http2Timeouts(this, peer);
        this.shutdown = new Http2Shutdown(this, peer);
        this.transportKey = connection().newKey();
        FrameListener listener =
                new FrameListener(this, new FieldBlocks(peer.connection().scheme(), Version.HTTP_2, rules));
        decoder.frameListener(listener);
        connection().addListener(listener);
    }

    public static Http2Session create(Channel channel, Peer peer) {
        return new Http2SessionBuilder(channel, peer).build();
    }

    /** Answers, as stream 1, the HTTP/1.1 request that asked for this protocol. It has no body. */
    public void serveUpgraded(Request asked, Http2Settings settings) {
        try {
            onHttpServerUpgrade(settings);
        } catch (Http2Exception e) {
            fail(e);
            return;
        }
        Http2Stream stream = connection().stream(Http2CodecUtil.HTTP_UPGRADE_STREAM_ID);
        serve(open(stream, overHttp2(asked), 0, Priority.DEFAULT));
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
    public void handlerAdded(ChannelHandlerContext context) throws Exception {
        context.pipeline().addBefore(context.name(), null, batch);
        channel.config().setWriteBufferWaterMark(WATER_MARK);
        super.handlerAdded(context);
        timeouts.onIdle();
        connectionWriter.flushSoon();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) throws Exception {
        connectionWriter.beginRead();
        unframedBytes += ((ByteBuf) bytes).readableBytes();
        super.channelRead(context, bytes);
        input.set(unframedBytes + internalBuffer().capacity());
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) throws Exception {
        if (channel.isWritable()) connectionWriter.measureQueue();
        super.channelWritabilityChanged(context);
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf bytes, List<Object> out) throws Exception {
        if (broken) bytes.skipBytes(bytes.readableBytes());
        else super.decode(context, bytes, out);
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        discardSomeReadBytes();
        peer.loop().deferred().runNow();
        // The codec may have queued acknowledgements, or been given the window to send more.
        connectionWriter.flushSoon();
        connectionWriter.endRead();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (Http2CodecUtil.getEmbeddedHttp2Exception(cause) != null) {
            onError(context, false, cause);
            return;
        }
        peer.report(cause);
        context.close();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) throws Exception {
        if (!broken && !connection().goAwaySent()) peer.count("http2.read-closed");
        broken = true;
        admission.close();
        super.channelInactive(context);
    }

    @Override
    protected void handlerRemoved0(ChannelHandlerContext context) throws Exception {
        super.handlerRemoved0(context);
        timeouts.cancel();
        shutdown.cancel();
        connectionWriter.release();
        activity.markClosed();
    }

    @Override
    protected void onConnectionError(
            ChannelHandlerContext context, boolean outbound, Throwable cause, @Nullable Http2Exception error) {
        if (broken) return;
        broken = true;
        admission.close();
        if (error != null) count(error.error());
        else if (cause instanceof IOException) peer.count("http2.write-closed");
        else peer.report(cause);
        // Without a Java exception's message, which is not for the client.
        Http2Error code = error == null ? INTERNAL_ERROR : error.error();
        String reason = error == null ? "" : String.valueOf(error.getMessage());
        super.onConnectionError(
                context, outbound, cause, new Http2Exception(code, reason, Http2Exception.ShutdownHint.NO_SHUTDOWN));
    }

    @Override
    protected void onStreamError(
            ChannelHandlerContext context, boolean outbound, Throwable cause, Http2Exception.StreamException error) {
        if (broken || (outbound && error.error() == STREAM_CLOSED)) return;
        switch (outbound ? error : closedStreams.reclassify(error)) {
            case null -> {}
            case Http2Exception.StreamException ofStream -> endStream(context, outbound, cause, ofStream);
            case Http2Exception ofConnection -> fail(ofConnection);
        }
    }

    private void endStream(
            ChannelHandlerContext context, boolean outbound, Throwable cause, Http2Exception.StreamException error) {
        int id = error.streamId();
        count(error.error());
        // Of the errors on a stream that has not begun, only those in a header block have a cause.
        if (error.error() == REFUSED_STREAM || error.getCause() != null) closedStreams.closeRefused(id);
        // Provoking a reset abandons a stream just as sending one does.
        Http2Transport transport = transportOf(id);
        if (transport != null) transport.abandon();
        super.onStreamError(context, outbound, cause, error);
        if (!outbound) onAbandoned();
    }

    @Override
    public ChannelFuture resetStream(ChannelHandlerContext context, int id, long code, ChannelPromise written) {
        closedStreams.noteReset(id);
        return super.resetStream(context, id, code, written);
    }

    // Streams.

    Http2Transport open(Http2Stream stream, Request request, long bodyLength, Priority priority) {
        Http2Transport transport = new Http2Transport(this, stream, request, bodyLength, priority);
        stream.setProperty(transportKey, transport);
        // A stream can close while its response is still unwritten, so the limit on streams alone is no bound.
        if (++openExchanges > maxOpenExchanges)
            fail(Http2Exception.connectionError(ENHANCE_YOUR_CALM, "too many responses are unread"));
        activity.markActive();
        timeouts.onBusy();
        return transport;
    }

    void serve(Http2Transport transport) {
        if (broken) return;
        Failure refusal = rules.refusal(transport.exchange().originalRequest());
        if (refusal == null) admission.admit(transport);
        else transport.refuse(refusal);
    }

    @Nullable
    Http2Transport transportOf(int streamId) {
        Http2Stream stream = connection().stream(streamId);
        return stream == null ? null : transportOf(stream);
    }

    @Nullable
    Http2Transport transportOf(Http2Stream stream) {
        return stream.getProperty(transportKey);
    }

    List<Http2Transport> activeTransports() {
        List<Http2Transport> transports = new ArrayList<>();
        try {
            connection().forEachActiveStream(stream -> {
                Http2Transport transport = transportOf(stream);
                if (transport != null) transports.add(transport);
                return true;
            });
        } catch (Http2Exception e) {
            fail(e);
        }
        return transports;
    }

    void onExchangeEnd(Http2Transport transport, boolean finished) {
        openExchanges--;
        if (!transport.isPush()) admission.leave(transport, finished);
        checkIdle();
    }

    void onAbandoned() {
        if (broken || admission.noteAbandoned()) return;
        fail(Http2Exception.connectionError(ENHANCE_YOUR_CALM, "too many requests were abandoned"));
    }

    void checkIdle() {
        if (broken || !isIdle()) return;
        activity.markIdle();
        timeouts.onIdle();
        shutdown.closeIfDone();
    }

    boolean isIdle() {
        return openExchanges == 0 && connection().numActiveStreams() == 0;
    }

    // Frames.

    void onFrameRead() {
        unframedBytes = 0;
    }

    void writeHeaders(int streamId, Http2Headers block, boolean last, ChannelPromise written) {
        encoder().writeHeaders(context(), streamId, block, 0, last, written);
        connectionWriter.flushSoon();
    }

    /** Takes ownership of {@code data}. */
    void writeData(int streamId, ByteBuf data, boolean last, ChannelPromise written) {
        encoder().writeData(context(), streamId, data, 0, last, written);
        connectionWriter.flushSoon();
    }

    void reset(Http2Stream stream, Http2Error error) {
        if (stream.isResetSent() || stream.state() == Http2Stream.State.CLOSED) return;
        if (error != NO_ERROR) count(error);
        resetStream(context(), stream.id(), error.code(), channel.newPromise());
        connectionWriter.flushSoon();
    }

    void fail(Http2Exception error) {
        onError(context(), false, error);
    }

    private void count(Http2Error error) {
        String name =
                error.name().toLowerCase(Locale.ROOT).replace("_error", "").replace('_', '-');
        peer.count("http2-errors." + name);
    }

    // The session's parts.

    ChannelHandlerContext context() {
        return encoder().flowController().channelHandlerContext();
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

    ResponseBatch batch() {
        return batch;
    }

    Http2Timeouts timeouts() {
        return timeouts;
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
