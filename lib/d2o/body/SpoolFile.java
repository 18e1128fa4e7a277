package d2o.body;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import d2o.http.Failure;
import d2o.loop.Platform;
import d2o.loop.SharedLimit;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The part of a {@link Spool} that is on disk, within {@code temp-buffer-limit}. These methods block. */
final class SpoolFile {
    /** The limits of one server, which outlast a reload. */
    private record Limits(Map<List<Object>, SharedLimit> byFolderAndSize) {}

    private final Platform platform;
    private final Path folder;
    private final long configuredLimit;
    private final AtomicLong held = new AtomicLong();
    private @Nullable SharedLimit space;
    private @Nullable FileChannel channel;
    private boolean closed;

    SpoolFile(Platform platform, Spool.Options options) {
        this.platform = platform;
        this.folder = options.folder();
        this.configuredLimit = options.limit();
    }

    /** Returns the number of bytes, or throws a {@link Failure}. */
    synchronized int append(byte[] bytes) {
        if (closed) throw Failure.clientLeft();
        try {
            if (channel == null) {
                channel =
                        FileChannel.open(Files.createTempFile(folder, "d2o-body", null), READ, WRITE, DELETE_ON_CLOSE);
            }
            takeSpace(bytes.length);
            for (ByteBuffer buffer = ByteBuffer.wrap(bytes); buffer.hasRemaining(); ) channel.write(buffer);
            return bytes.length;
        } catch (IOException e) {
            throw Failure.internal("cannot keep the request body in " + folder + ": " + e);
        }
    }

    synchronized ByteBuf read(long offset, int length) throws IOException {
        ByteBuffer buffer = ByteBuffer.allocate(length);
        if (requireNonNull(channel).read(buffer, offset) <= 0) throw new EOFException("the spool file is short");
        return Unpooled.wrappedBuffer(buffer.flip());
    }

    /** Returns whether there was a file. */
    synchronized boolean close() throws IOException {
        closed = true;
        if (space != null) space.giveBack(held, held.get());
        if (channel != null) channel.close();
        return channel != null;
    }

    private void takeSpace(int bytes) {
        if (space == null) {
            space = platform.lasting(Limits.class, () -> new Limits(new ConcurrentHashMap<>()))
                    .byFolderAndSize()
                    .computeIfAbsent(List.of(folder, configuredLimit), _ -> new SharedLimit(limit()));
        }
        if (space.tryTake(held, bytes)) return;
        String reason = "request bodies on disk share " + space.size() + " bytes (temp-buffer-limit)";
        throw held.get() + bytes > space.mostForOne()
                ? Failure.tooLarge("the request body is too large, as " + reason)
                : Failure.overloaded("there is no room for the request body, as " + reason);
    }

    private long limit() {
        return configuredLimit > 0 ? configuredLimit : folder.toFile().getUsableSpace() / 2;
    }
}
