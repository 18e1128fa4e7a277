package d2o.protocol.http2.framing;

import static io.netty.handler.codec.http2.Http2CodecUtil.CONNECTION_STREAM_ID;
import static io.netty.handler.codec.http2.Http2Error.ENHANCE_YOUR_CALM;
import static io.netty.handler.codec.http2.Http2Error.FLOW_CONTROL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;
import static io.netty.handler.codec.http2.Http2Exception.connectionError;

import d2o.http.Request;
import d2o.protocol.wire.ConnectionWriter;
import d2o.protocol.wire.FieldBlock;
import d2o.protocol.wire.RequestRules;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Settings;

/** The server's end of an HTTP/2 connection: it opens and closes the streams, and keeps what they share. */
public final class FramedConnection {
    /** What concerns no stream that is open already. */
    public interface Listener {
        /** Must give the stream its listener. */
        void onRequest(Stream stream, FieldBlock head);

        void onWindowUpdate();

        void onPingAck();

        void onWriteFailure(Throwable cause);
    }

    private static final int MAX_UNWRITTEN_REPLIES = 10_000;

    private final int maxStreams;
    private final StreamTable streams = new StreamTable();
    private final PriorityTree priorities = new PriorityTree(streams);
    private final HpackEncoder hpack = new HpackEncoder();
    private final ReceiveWindow receiveWindow = new ReceiveWindow();
    private final FrameBuffer buffer;
    private final FrameWriter writer;
    private final StreamSender sender;
    private final FrameReader reader;
    private ClientSettings clientSettings = ClientSettings.INITIAL;
    private boolean clientBuildsTree;
    private boolean goAwaySent;
    private boolean goAwayReceived;

    public FramedConnection(int maxStreams, ConnectionWriter connectionWriter, Listener listener) {
        this.maxStreams = maxStreams;
        this.buffer = new FrameBuffer(connectionWriter, listener::onWriteFailure);
        this.writer = new FrameWriter(buffer, hpack);
        this.sender = new StreamSender(buffer, writer, priorities, connectionWriter, this::close);
        this.reader = new FrameReader(this, listener);
    }

    /** Joins the pipeline ahead of the handler that reads, and sends our SETTINGS. */
    public void start(ChannelHandlerContext reading) {
        reading.pipeline().addBefore(reading.name(), null, buffer).addBefore(reading.name(), null, sender);
        writer.settings(
                new Http2Settings().maxConcurrentStreams(maxStreams).maxHeaderListSize(RequestRules.MAX_HEAD_BYTES));
    }

    /** Borrows {@code bytes}. After an error of one stream, {@link #refuse} that and read on. */
    public void read(ChannelHandlerContext context, ByteBuf bytes) throws Http2Exception {
        reader.read(context, bytes);
    }

    /** Roughly how much of an unfinished header block is in memory. */
    public long heldBytes() {
        return reader.heldBytes();
    }

    /** Closes every stream, since the channel has closed. */
    public void close() {
        reader.close();
        streams.all().forEach(this::close);
    }

    // Opening and closing streams.

    /** The stream of the HTTP/1.1 request that asked for this protocol (RFC 7540, 3.2). */
    public Stream openUpgraded(Http2Settings settings) throws Http2Exception {
        apply(settings);
        streams.useRequestId(Http2CodecUtil.HTTP_UPGRADE_STREAM_ID);
        return open(Http2CodecUtil.HTTP_UPGRADE_STREAM_ID, false);
    }

    /** Whether a {@link #promise} may be made, given that the client allows push and has room for it. */
    public boolean canPromise() {
        return !goAwaySent && !goAwayReceived && streams.hasPushIdsLeft();
    }

    public Stream promise(Stream parent, Request request) {
        Stream pushed = open(streams.nextPushId(), false);
        writer.pushPromise(parent.id(), pushed.id(), request);
        return pushed;
    }

    public void reset(Stream stream, Http2Error error) {
        writer.reset(stream.id(), error);
        streams.closed().noteReset(stream.id());
        close(stream);
    }

    /** Answers an error of the client's with a reset. The stream need not be open. */
    public void refuse(Http2Exception.StreamException error) throws Http2Exception {
        reply().reset(error.streamId(), error.error());
        streams.closed().noteReset(error.streamId());
        Stream stream = streams.get(error.streamId());
        if (stream != null) close(stream);
    }

    /** Sends a GOAWAY that refuses nothing yet, and a PING whose answer shows that the client has seen it. */
    public void warnOfGoAway() {
        goAwaySent = true;
        writer.goAway(Integer.MAX_VALUE, NO_ERROR, "");
        writer.ping();
    }

    /** Tells the client that no stream after those which it has opened so far is served. */
    public void goAway(Http2Error error, String reason) {
        goAwaySent = true;
        streams.refuseNewRequests();
        writer.goAway(streams.lastRequestId(), error, reason);
    }

    // Windows and priorities.

    /** Lets the client send as many more bytes on {@code stream} as have been taken from it. */
    public void consume(Stream stream, int bytes) {
        if (stream.receiveWindow != null) writer.windowUpdate(stream.id(), stream.receiveWindow.consume(bytes));
    }

    /** The connection's window then opens fully, so as not to be the narrower one. */
    public void widenWindow(Stream stream, int bytes) {
        if (stream.receiveWindow == null) return;
        int increment = stream.receiveWindow.grow(bytes);
        writer.windowUpdate(CONNECTION_STREAM_ID, receiveWindow.grow(Integer.MAX_VALUE));
        writer.windowUpdate(stream.id(), increment);
    }

    public void prioritize(Stream stream, Priority priority) {
        priorities.prioritize(stream.id(), priority);
    }

    // The state.

    public StreamTable streams() {
        return streams;
    }

    public StreamSender sender() {
        return sender;
    }

    public ClientSettings clientSettings() {
        return clientSettings;
    }

    public int maxStreams() {
        return maxStreams;
    }

    public int receiveWindow() {
        return receiveWindow.available();
    }

    public int outboundTableSize() {
        return hpack.tableCapacity();
    }

    /** Whether the client has made any stream depend on another. */
    public boolean clientBuildsTree() {
        return clientBuildsTree;
    }

    public boolean hasSentGoAway() {
        return goAwaySent;
    }

    // For the client's frames.

    boolean isFull() {
        return streams.requestCount() >= maxStreams;
    }

    Stream open(int id, boolean receiving) {
        Stream stream = new Stream(id, receiving, clientSettings.initialWindowSize());
        streams.add(stream);
        priorities.add(stream);
        return stream;
    }

    void close(Stream stream) {
        if (!streams.remove(stream)) return;
        stream.receiving = false;
        stream.receiveWindow = null;
        stream.sending = false;
        priorities.remove(stream);
        sender.discard(stream);
        if (stream.listener != null) stream.listener.onClosed();
    }

    /** Only the streams' windows hold the client back, so that a body that nobody reads cannot starve the others. */
    void refillWindow(int bytes) {
        receiveWindow.receive(bytes);
        writer.windowUpdate(CONNECTION_STREAM_ID, receiveWindow.consume(bytes));
    }

    /** The writer, for a frame that the client has called for. Such frames have no flow control. */
    FrameWriter reply() throws Http2Exception {
        if (writer.unwrittenReplies() >= MAX_UNWRITTEN_REPLIES) buffer.flush();
        if (writer.unwrittenReplies() < MAX_UNWRITTEN_REPLIES) return writer;
        throw connectionError(ENHANCE_YOUR_CALM, "too many replies are unread");
    }

    void apply(Http2Settings settings) throws Http2Exception {
        int formerWindow = clientSettings.initialWindowSize();
        clientSettings = clientSettings.with(settings);
        hpack.limitTable(clientSettings.headerTableSize());
        int change = clientSettings.initialWindowSize() - formerWindow;
        if (change == 0) return;
        try {
            for (Stream stream : streams.all()) sender.changeWindow(stream, change);
        } catch (Http2Exception e) {
            // Here it is an error of the connection (RFC 9113, 6.9.2).
            throw connectionError(FLOW_CONTROL_ERROR, e, "a window is too large");
        }
    }

    void onClientPriority(int id, Priority priority) {
        clientBuildsTree |= priority.parent() != 0 || priority.exclusive();
        priorities.prioritize(id, priority);
    }

    void onGoAway(int lastId) {
        goAwayReceived = true;
        for (Stream stream : streams.all()) {
            if (stream.isPush() && stream.id() > lastId) close(stream);
        }
    }
}
