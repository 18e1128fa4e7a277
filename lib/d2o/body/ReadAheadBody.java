package d2o.body;

import d2o.http.Body;
import d2o.http.Headers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.ByteArrayOutputStream;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads the start of a body of unknown length before anyone asks. If that is all of it, the length becomes known. */
public final class ReadAheadBody implements Body, Body.Receiver {
    private final Body source;
    private final int maxBytes;
    private final Meter meter;

    /** A copy, so that many tiny chunks do not each keep a large buffer alive. */
    private ByteArrayOutputStream ahead = new ByteArrayOutputStream();

    private long length = UNKNOWN_LENGTH;
    private @Nullable Runnable onStopped;
    private @Nullable Receiver reader;

    /** Tells a reader how the source ended, once it has. */
    private @Nullable Consumer<Receiver> ending;

    private boolean awaitsSource;
    private boolean inReadLoop;

    /** Takes ownership of {@code source}. Reading ahead stops with the chunk that goes past {@code maxBytes}. */
    public ReadAheadBody(Body source, int maxBytes, Meter meter) {
        this.source = source;
        this.maxBytes = maxBytes;
        this.meter = meter;
    }

    /** Runs {@code onStopped} once the length is settled, unless the body is closed first. Read it only after that. */
    public void readAhead(Runnable onStopped) {
        this.onStopped = onStopped;
        readOn();
    }

    public void stopReadingAhead() {
        Runnable stopped = onStopped;
        onStopped = null;
        if (stopped != null) stopped.run();
    }

    @Override
    public long length() {
        return length;
    }

    @Override
    public void read(Receiver receiver) {
        if (ahead.size() > 0) receiver.onChunk(takeAhead());
        else if (ending != null) ending.accept(receiver);
        else if (awaitsSource) reader = receiver;
        else source.read(receiver);
    }

    @Override
    public @Nullable ByteBuf takeWhole() {
        return length == UNKNOWN_LENGTH ? null : takeAhead();
    }

    @Override
    public void close(@Nullable Throwable cause) {
        onStopped = null;
        reader = null;
        dropAhead();
        source.close(cause);
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        meter.hold(chunk.readableBytes());
        ahead.writeBytes(ByteBufUtil.getBytes(chunk));
        chunk.release();
        onSourceRead();
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        // Only chunks can carry trailers.
        if (onStopped != null && (trailers == null || trailers.isEmpty())) length = ahead.size();
        ending = receiver -> receiver.onEnd(trailers);
        onSourceRead();
    }

    @Override
    public void onError(Throwable cause) {
        ending = receiver -> receiver.onError(cause);
        onSourceRead();
    }

    private void onSourceRead() {
        awaitsSource = false;
        Receiver waiting = reader;
        reader = null;
        if (waiting != null) read(waiting);
        else if (!inReadLoop) readOn();
    }

    /** A loop, since a source that answers at once would otherwise deepen the stack with each chunk. */
    private void readOn() {
        inReadLoop = true;
        while (onStopped != null && !awaitsSource && ending == null && ahead.size() <= maxBytes) {
            awaitsSource = true;
            source.read(this);
        }
        inReadLoop = false;
        if (!awaitsSource) stopReadingAhead();
    }

    /** The caller owns the result. */
    private ByteBuf takeAhead() {
        ByteBuf taken = Unpooled.wrappedBuffer(ahead.toByteArray());
        dropAhead();
        return taken;
    }

    private void dropAhead() {
        meter.hold(-ahead.size());
        ahead = new ByteArrayOutputStream();
    }
}
