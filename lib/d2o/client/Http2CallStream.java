package d2o.client;

import d2o.codec.FieldBlockEncoder;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Headers;
import org.jspecify.annotations.Nullable;

/** One call on an HTTP/2 connection. */
final class Http2CallStream implements ClientStream {
    private static final int MAX_UNWRITTEN_BYTES = 64 << 10;

    /** What a queued write costs in memory beside its bytes, roughly. */
    private static final int WRITE_OVERHEAD = 256;

    /** A slice of a smaller frame would keep a whole receive buffer alive for as long as its reader lags. */
    private static final int MIN_SLICED_BYTES = 4096;

    private final Http2ClientConnection connection;
    private final ClientCall call;
    private final int id;
    private final long readsAtStart;
    private long unwrittenBytes;
    private boolean answered;
    private boolean confirming;
    private boolean accepted;

    Http2CallStream(Http2ClientConnection connection, ClientCall call, int id) {
        this.connection = connection;
        this.call = call;
        this.id = id;
        this.readsAtStart = connection.reads();
    }

    int id() {
        return id;
    }

    ClientCall call() {
        return call;
    }

    @Override
    public Channel channel() {
        return connection.channel();
    }

    @Override
    public void sendHead(Request request, long length) {
        connection.writeHeaders(id, Http2Fields.request(request, connection.scheme(), length), length == 0);
    }

    @Override
    public void sendData(ByteBuf chunk) {
        int cost = chunk.readableBytes() + WRITE_OVERHEAD;
        unwrittenBytes += cost;
        connection.writeData(id, chunk, false).addListener(write -> {
            unwrittenBytes -= cost;
            if (write.isSuccess() && connection.carries(this)) call.onWritable();
        });
    }

    @Override
    public void sendEnd(@Nullable Headers trailers) {
        if (trailers == null) connection.writeData(id, Unpooled.EMPTY_BUFFER, true);
        else connection.writeHeaders(id, FieldBlockEncoder.trailers(trailers), true);
    }

    @Override
    public void flush() {
        connection.flushSoon();
    }

    @Override
    public boolean isWritable() {
        return unwrittenBytes < MAX_UNWRITTEN_BYTES;
    }

    @Override
    public boolean mayBeRefused() {
        return !accepted;
    }

    /** A backend that answers a PING sent after our HEADERS, and has not refused the stream by then, has taken it. */
    @Override
    public void confirm() {
        if (!confirming) connection.ping(id);
        confirming = true;
    }

    @Override
    public void consumed(int bytes, int queued) {
        connection.consume(id, bytes);
    }

    @Override
    public void onTimeout() {
        if (connection.reads() == readsAtStart) connection.retire();
    }

    @Override
    public void abort() {
        connection.release(this, Http2Error.CANCEL);
    }

    void onConfirmed() {
        accepted = true;
        call.onWritable();
    }

    void onHeaders(Http2Headers block, boolean last) {
        Headers headers = Http2Fields.received(block);
        int status = Http2Fields.status(block);
        accepted = true;
        if (headers == null) {
            call.onBroken(Fault.MALFORMED, "a header field with a forbidden character");
        } else if (answered) {
            end(headers);
        } else if (status < 0 || (status < 200 && last)) {
            call.onBroken(Fault.MALFORMED, "no valid :status");
        } else if (status < 200) {
            call.onInformational(status, headers);
        } else {
            answered = true;
            call.onHead(status, headers, block.getLong(HttpHeaderNames.CONTENT_LENGTH, Body.UNKNOWN_LENGTH));
            if (last) end(null);
        }
    }

    /** Borrows {@code data}. Its bytes count against the stream's window until they are {@link #consumed}. */
    void onData(ByteBuf data, boolean last) {
        if (!answered) {
            call.onBroken(Fault.MALFORMED, "data before the headers");
            return;
        }
        int size = data.readableBytes();
        if (size >= MIN_SLICED_BYTES) call.onData(data.retainedSlice());
        else if (size > 0) call.onData(data.alloc().buffer(size).writeBytes(data, data.readerIndex(), size));
        if (last) end(null);
    }

    void onReset(long code) {
        Http2Error error = Http2Error.valueOf(code);
        String reason = "the stream was reset with " + (error == null ? code : error);
        if (error == Http2Error.REFUSED_STREAM) call.onRefused(reason, false);
        else call.onBroken(Fault.BROKEN, reason);
    }

    void onConnectionLost(Fault fault, String reason) {
        if (accepted || fault != Fault.BROKEN) call.onBroken(fault, reason);
        else call.onClosedEarly(reason);
    }

    private void end(@Nullable Headers trailers) {
        if (!connection.carries(this)) return;
        connection.finish(this);
        call.leaveStream();
        call.onEnd(trailers);
    }
}
