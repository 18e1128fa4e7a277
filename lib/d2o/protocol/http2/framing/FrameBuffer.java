package d2o.protocol.http2.framing;

import static java.util.Objects.requireNonNull;

import d2o.protocol.wire.ConnectionWriter;
import d2o.protocol.wire.WriteListener;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a connection's frames side by side, since a buffer and a promise for each would cost more than a small
 * response does. It sits in the pipeline, so that any other write or flush comes after them.
 */
final class FrameBuffer extends ChannelOutboundHandlerAdapter {
    private static final int MIN_BYTES = 64;
    private static final int MAX_BYTES = 64 * 1024;

    private final ConnectionWriter connectionWriter;
    private final Consumer<Throwable> onFailure;
    private @Nullable ChannelHandlerContext context;
    private @Nullable ByteBuf frames;
    private List<WriteListener> listeners = List.of();

    /** The next buffer's size follows from how much the last one held, because growing one means copying it. */
    private int nextSize = MIN_BYTES;

    FrameBuffer(ConnectionWriter connectionWriter, Consumer<Throwable> onFailure) {
        this.connectionWriter = connectionWriter;
        this.onFailure = onFailure;
    }

    /** Lends the buffer for the next frame, which is likely to take at most {@code bytes}. */
    ByteBuf withRoomFor(int bytes) {
        if (frames != null && frames.writableBytes() < bytes) {
            int larger = Math.min(2 * frames.capacity(), MAX_BYTES);
            emit();
            nextSize = larger;
        }
        if (frames == null) {
            frames = context().alloc().ioBuffer(Math.max(bytes, nextSize));
            connectionWriter.flushSoon();
        }
        return frames;
    }

    /** Takes ownership of {@code payload}, which completes the latest frame without being copied. */
    void attach(ByteBuf payload, @Nullable WriteListener listener) {
        emit();
        write(payload, listener == null ? List.of() : List.of(listener));
    }

    /** Tells {@code listener} when the latest frame has been written. */
    void whenWritten(@Nullable WriteListener listener) {
        if (listener == null) return;
        if (listeners.isEmpty()) listeners = new ArrayList<>();
        listeners.add(listener);
    }

    /** Whether the channel takes more. One read can call for more than it queues, though the socket would take it all. */
    boolean makeRoom() {
        if (!isWritable()) flush(context());
        return isWritable();
    }

    boolean isWritable() {
        return context().channel().isWritable();
    }

    void flush() {
        flush(context());
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        this.context = context;
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        emit();
        context.write(message, promise);
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        emit();
        context.flush();
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        emit();
    }

    private void emit() {
        ByteBuf full = frames;
        List<WriteListener> waiting = listeners;
        if (full == null) return;
        frames = null;
        listeners = List.of();
        nextSize = Math.clamp(2L * full.readableBytes(), MIN_BYTES, MAX_BYTES);
        write(full, waiting);
    }

    private void write(ByteBuf bytes, List<WriteListener> waiting) {
        context().write(bytes).addListener(write -> {
            if (write.isSuccess()) tell(waiting, true);
            // A closed channel fails a write at once, perhaps in the middle of a response.
            else context().executor().execute(() -> fail(waiting, write.cause()));
        });
    }

    private void fail(List<WriteListener> waiting, Throwable cause) {
        onFailure.accept(cause);
        tell(waiting, false);
    }

    private static void tell(List<WriteListener> waiting, boolean success) {
        for (int i = 0; i < waiting.size(); i++) waiting.get(i).onWritten(success);
    }

    private ChannelHandlerContext context() {
        return requireNonNull(context);
    }
}
