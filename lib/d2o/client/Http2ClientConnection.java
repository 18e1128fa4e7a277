package d2o.client;

import static io.netty.handler.codec.http2.Http2CodecUtil.MAX_INITIAL_WINDOW_SIZE;

import d2o.dial.ConnectionErrors;
import d2o.dial.ResolvedName;
import d2o.loop.Deadline;
import d2o.loop.Loop;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http2.Http2ConnectionAdapter;
import io.netty.handler.codec.http2.Http2ConnectionDecoder;
import io.netty.handler.codec.http2.Http2ConnectionEncoder;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2FrameAdapter;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2Stream;
import io.netty.util.collection.IntObjectHashMap;
import io.netty.util.collection.IntObjectMap;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An HTTP/2 connection to a backend. */
final class Http2ClientConnection extends Http2ConnectionHandler implements ClientConnection {
    /** Netty leaves stream 1 to an upgrade. */
    private static final int FIRST_STREAM_ID = 3;

    private static final int LAST_STREAM_ID = Integer.MAX_VALUE - 2;

    private final ConnectionPool pool;
    private final Loop loop;
    private final Channel channel;
    private final Deadline idle;
    private final Promise<ClientConnection> ready;
    private final IntObjectMap<Http2CallStream> streams = new IntObjectHashMap<>();
    private final List<Http2CallStream> streamsWithInput = new ArrayList<>();
    private Duration keepalive;
    private long reads;
    private boolean used;
    private boolean retiring;
    private boolean flushIsDue;

    Http2ClientConnection(
            Http2ConnectionDecoder decoder,
            Http2ConnectionEncoder encoder,
            Http2Settings settings,
            ConnectionPool pool,
            Channel channel,
            Duration keepalive) {
        super(decoder, encoder, settings);
        this.pool = pool;
        this.loop = pool.loop();
        this.channel = channel;
        this.keepalive = keepalive;
        this.idle = new Deadline(loop, this::close);
        this.ready = loop.eventLoop().newPromise();
        decoder.frameListener(new Frames());
        connection().addListener(new Http2ConnectionAdapter() {
            @Override
            public void onStreamClosed(Http2Stream stream) {
                flushSoon();
            }
        });
    }

    /** Completes with the backend's SETTINGS, so that no stream is opened past a limit that we do not know yet. */
    Future<ClientConnection> ready() {
        return ready;
    }

    // For the pool.

    @Override
    public int capacity() {
        return Math.min(pool.endpoint().maxStreams(), connection().local().maxActiveStreams());
    }

    @Override
    public boolean hasRoom() {
        return !retiring
                && channel.isActive()
                && !ResolvedName.hasMoved(channel)
                && connection().local().numActiveStreams() < capacity();
    }

    @Override
    public boolean isUsed() {
        return used;
    }

    @Override
    public int activeCalls() {
        return streams.size();
    }

    @Override
    public void open(ClientCall call) {
        Http2CallStream stream =
                new Http2CallStream(this, call, connection().local().incrementAndGetNextStreamId());
        if (stream.id() >= LAST_STREAM_ID) retire();
        streams.put(stream.id(), stream);
        keepalive = call.options().keepalive;
        idle.stop();
        call.onStream(stream, used);
    }

    @Override
    public Future<?> closeFuture() {
        return channel.closeFuture();
    }

    @Override
    public void close() {
        retiring = true;
        channel.close();
    }

    // For streams.

    Channel channel() {
        return channel;
    }

    String scheme() {
        return pool.endpoint().scheme();
    }

    /** Grows whenever the backend sends anything. */
    long reads() {
        return reads;
    }

    boolean carries(Http2CallStream stream) {
        return streams.containsKey(stream.id());
    }

    void writeHeaders(int id, Http2Headers block, boolean last) {
        encoder().writeHeaders(context(), id, block, 0, last, channel.newPromise());
    }

    /** Takes ownership of {@code data}. */
    ChannelFuture writeData(int id, ByteBuf data, boolean last) {
        return encoder().writeData(context(), id, data, 0, last, channel.newPromise());
    }

    void ping(int id) {
        encoder().writePing(context(), false, id, channel.newPromise());
    }

    void consume(int id, int bytes) {
        try {
            if (decoder().flowController().consumeBytes(connection().stream(id), bytes)) flushSoon();
        } catch (Http2Exception e) {
            onError(context(), true, e);
        }
    }

    /** The response is complete. If the request is not, the rest of it is no longer wanted. */
    void finish(Http2CallStream stream) {
        used = true;
        Http2Stream state = connection().stream(stream.id());
        if (state != null && state.state().localSideOpen()) release(stream, Http2Error.NO_ERROR);
        else streams.remove(stream.id());
    }

    void release(Http2CallStream stream, Http2Error error) {
        if (streams.remove(stream.id()) == null) return;
        if (connection().stream(stream.id()) != null) {
            resetStream(context(), stream.id(), error.code(), channel.newPromise());
        }
        flushSoon();
    }

    /** Takes no more calls, and closes after the last. */
    void retire() {
        retiring = true;
        flushSoon();
    }

    /** Flushes and tells the pool, once for all the streams that the loop has in hand, and outside Netty's callbacks. */
    void flushSoon() {
        if (flushIsDue) return;
        flushIsDue = true;
        loop.execute(this::flushAndOffer);
    }

    private void flushAndOffer() {
        if (ready.isSuccess()) pool.offer(this);
        flushIsDue = false;
        if (!channel.isActive()) return;
        channel.flush();
        if (streams.isEmpty()) idle.restart(retiring ? Duration.ZERO : keepalive);
    }

    // From Netty.

    @Override
    public void channelReadComplete(ChannelHandlerContext context) throws Exception {
        reads++;
        for (int i = 0; i < streamsWithInput.size(); i++) {
            if (carries(streamsWithInput.get(i))) streamsWithInput.get(i).call().onPause();
        }
        streamsWithInput.clear();
        super.channelReadComplete(context);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) throws Exception {
        idle.cancel();
        lose(Fault.BROKEN, "the connection was closed");
        super.channelInactive(context);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        onError(context, false, cause);
    }

    @Override
    protected void onConnectionError(
            ChannelHandlerContext context, boolean outbound, Throwable cause, @Nullable Http2Exception error) {
        if (outbound && cause instanceof IOException) {
            // The backend has closed. Its last responses, and the GOAWAY that says what to send again, are yet unread.
            retire();
            return;
        }
        lose(error == null ? Fault.BROKEN : Fault.MALFORMED, ConnectionErrors.describe(cause));
        super.onConnectionError(context, outbound, cause, error);
    }

    @Override
    protected void onStreamError(
            ChannelHandlerContext context, boolean outbound, Throwable cause, Http2Exception.StreamException error) {
        Http2CallStream stream = streams.remove(error.streamId());
        if (connection().stream(error.streamId()) != null) super.onStreamError(context, outbound, cause, error);
        if (stream != null)
            stream.call().onBroken(outbound ? Fault.BROKEN : Fault.MALFORMED, ConnectionErrors.describe(cause));
        flushSoon();
    }

    private void lose(Fault fault, String reason) {
        retiring = true;
        ready.tryFailure(new IOException("the backend does not speak HTTP/2: " + reason));
        removeStreamsAfter(0).forEach(stream -> stream.onConnectionLost(fault, reason));
    }

    /** Oldest first, which is the order in which to send them again. */
    private List<Http2CallStream> removeStreamsAfter(int id) {
        List<Http2CallStream> removed = streams.values().stream()
                .filter(stream -> stream.id() > id)
                .sorted(Comparator.comparingInt(Http2CallStream::id))
                .toList();
        removed.forEach(stream -> streams.remove(stream.id()));
        return removed;
    }

    private ChannelHandlerContext context() {
        return channel.pipeline().lastContext();
    }

    private final class Frames extends Http2FrameAdapter {
        @Override
        public void onSettingsRead(ChannelHandlerContext context, Http2Settings settings) throws Http2Exception {
            flushSoon();
            if (ready.isDone()) return;
            decoder()
                    .flowController()
                    .incrementWindowSize(connection().connectionStream(), MAX_INITIAL_WINDOW_SIZE / 2);
            if (capacity() == 0) ready.tryFailure(new IOException("the backend allows no streams"));
            else ready.trySuccess(Http2ClientConnection.this);
        }

        @Override
        public void onHeadersRead(
                ChannelHandlerContext context,
                int id,
                Http2Headers block,
                int parent,
                short weight,
                boolean exclusive,
                int padding,
                boolean last) {
            Http2CallStream stream = streamFor(id, last);
            if (stream != null) stream.onHeaders(block, last);
        }

        @Override
        public int onDataRead(ChannelHandlerContext context, int id, ByteBuf data, int padding, boolean last) {
            Http2CallStream stream = streamFor(id, last);
            if (stream == null) return data.readableBytes() + padding;
            stream.onData(data, last);
            return padding;
        }

        @Override
        public void onRstStreamRead(ChannelHandlerContext context, int id, long code) {
            Http2CallStream stream = streams.remove(id);
            if (stream != null) stream.onReset(code);
        }

        @Override
        public void onPingAckRead(ChannelHandlerContext context, long id) {
            Http2CallStream stream = streams.get((int) id);
            if (stream != null) stream.onConfirmed();
        }

        @Override
        public void onGoAwayRead(ChannelHandlerContext context, int lastId, long code, ByteBuf debugData) {
            retire();
            for (Http2CallStream stream : removeStreamsAfter(lastId)) {
                stream.call().onRefused("the backend keeps sending GOAWAY", lastId >= FIRST_STREAM_ID);
            }
        }

        private @Nullable Http2CallStream streamFor(int id, boolean last) {
            Http2CallStream stream = streams.get(id);
            if (stream != null && !last) streamsWithInput.add(stream);
            return stream;
        }
    }
}
