package d2o.filter.compress;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.loop.Loop;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Compresses its source as it is read. Whenever the source has nothing ready, what came so far is flushed, so that
 * events and progress reports reach the client when they happen.
 */
final class CompressedBody implements Body, Body.Receiver {
    /** Output is gathered up to this size while more input is at hand. */
    private static final int CHUNK_BYTES = 16 * 1024;

    /** More input than this at once takes too long for an event loop, at any quality. */
    private static final int MAX_QUICK_BYTES = 128 * 1024;

    @FunctionalInterface
    private interface Work {
        void on(OutputStream encoder) throws IOException;
    }

    private final Loop loop;
    private final Meter meter;
    private final Body source;
    private final ContentCoding coding;
    private final int quality;

    // While work is offloaded, these two belong to its thread.
    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private @Nullable OutputStream encoder;

    private @Nullable Receiver receiver;
    private byte @Nullable [] input;
    private @Nullable Headers trailers;
    private @Nullable Throwable failure;
    private boolean advancing;
    private boolean reading;
    private boolean offloaded;
    private boolean unflushed;
    private boolean sourceEnded;
    private boolean finished;
    private boolean closed;

    CompressedBody(Exchange exchange, Body source, ContentCoding coding, int quality) {
        this.loop = exchange.loop();
        this.meter = exchange.memory();
        meter.hold(coding.encoderBytes);
        this.source = source;
        this.coding = coding;
        this.quality = quality;
    }

    @Override
    public long length() {
        return UNKNOWN_LENGTH;
    }

    @Override
    public void read(Receiver receiver) {
        this.receiver = receiver;
        advance();
    }

    @Override
    public void close(@Nullable Throwable cause) {
        closed = true;
        source.close(cause);
        advance();
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        input = ByteBufUtil.getBytes(chunk);
        chunk.release();
        reading = false;
        advance();
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        this.trailers = trailers;
        sourceEnded = true;
        advance();
    }

    @Override
    public void onError(Throwable cause) {
        failure = cause;
        advance();
    }

    /** Takes steps in a loop, as the source and the receiver may both call back at once. */
    private void advance() {
        if (advancing) return;
        advancing = true;
        try {
            boolean progressed = true;
            while (progressed && !offloaded && !closed && receiver != null) progressed = step(receiver);
            if (closed && !offloaded) freeEncoder();
        } finally {
            advancing = false;
        }
    }

    private boolean step(Receiver waiting) {
        if (failure != null) {
            receiver = null;
            waiting.onError(failure);
        } else if (output.size() >= (unflushed ? CHUNK_BYTES : 1)) {
            receiver = null;
            waiting.onChunk(takeOutput());
        } else if (finished) {
            receiver = null;
            waiting.onEnd(trailers);
        } else if (input != null) {
            write(input);
        } else if (sourceEnded) {
            finished = true;
            unflushed = false;
            meter.hold(-coding.encoderBytes);
            work(0, OutputStream::close);
        } else if (!reading) {
            reading = true;
            source.read(this);
        } else if (unflushed) {
            unflushed = false;
            work(0, OutputStream::flush);
        } else {
            return false;
        }
        return true;
    }

    private ByteBuf takeOutput() {
        ByteBuf chunk = Unpooled.wrappedBuffer(output.toByteArray());
        output.reset();
        return chunk;
    }

    private void write(byte[] bytes) {
        input = null;
        unflushed = true;
        work(bytes.length, stream -> stream.write(bytes));
    }

    /** Closing is the only way to free an encoder, and first compresses what it still holds. */
    private void freeEncoder() {
        if (encoder == null || finished) return;
        finished = true;
        work(0, OutputStream::close);
    }

    private void work(int bytes, Work work) {
        if (quality <= coding.maxQuickQuality && bytes <= MAX_QUICK_BYTES) {
            workHere(work);
            return;
        }
        offloaded = true;
        loop.offload(() -> attempt(work)).addListener(done -> {
            offloaded = false;
            if (!done.isSuccess()) workHere(work); // The pool is full, and a slow answer beats a broken one.
            else if (done.getNow() instanceof Throwable cause) failure = cause;
            advance();
        });
    }

    private void workHere(Work work) {
        Throwable cause = attempt(work);
        if (cause != null) failure = cause;
    }

    /** Returns what went wrong, or null. */
    private @Nullable Throwable attempt(Work work) {
        try {
            if (encoder == null) encoder = coding.encoder(output, quality);
            work.on(encoder);
            return null;
        } catch (IOException | RuntimeException e) {
            return e;
        }
    }
}
