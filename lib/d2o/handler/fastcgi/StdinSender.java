package d2o.handler.fastcgi;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pump;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import org.jspecify.annotations.Nullable;

/** Sends a request's body as {@code STDIN} records, as fast as the application takes them. */
final class StdinSender implements Pump.Sink {
    private final FastCgiCall call;
    private final Channel channel;
    private final Pump pump;
    private boolean complete;

    StdinSender(FastCgiCall call, Channel channel, Body body) {
        this.call = call;
        this.channel = channel;
        this.pump = new Pump(body, this);
    }

    /** Starts or resumes. */
    void run() {
        pump.run();
    }

    void stop() {
        pump.stop(null);
    }

    boolean isComplete() {
        return complete;
    }

    /** Whether it is the client, and not the application, that is being waited for. */
    boolean waitsForProducer() {
        return !complete && isReady();
    }

    @Override
    public boolean isReady() {
        return channel.isWritable();
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        while (chunk.isReadable()) {
            int length = Math.min(chunk.readableBytes(), Records.MAX_CONTENT_BYTES);
            writeHeader(length);
            channel.write(chunk.readRetainedSlice(length));
        }
        chunk.release();
    }

    @Override
    public void onPause() {
        channel.flush();
        call.updateTimer();
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        complete = true;
        writeHeader(0);
        onPause();
    }

    @Override
    public void onError(Throwable cause) {
        call.fail(Failure.of(cause));
    }

    private void writeHeader(int length) {
        channel.write(Unpooled.wrappedBuffer(Records.header(Records.STDIN, Records.REQUEST_ID, length)));
    }
}
