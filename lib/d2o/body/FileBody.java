package d2o.body;

import static java.util.Objects.requireNonNull;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Octets;
import d2o.loop.FileReadQueue;
import d2o.loop.IoTransport;
import d2o.loop.Loop;
import d2o.os.PageCache;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FileRegion;
import io.netty.util.ReferenceCounted;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.nio.channels.FileChannel;
import org.jspecify.annotations.Nullable;

/** A part of a large file, read a chunk at a time unless the transport can send it as a region. */
public final class FileBody implements Body, FileReadQueue.Reader {
    /** Chunks start small and double, so that a client which takes nothing ties up little memory. */
    private static final int FIRST_CHUNK_BYTES = 16 * 1024;

    private static final int MAX_CHUNK_BYTES = 128 * 1024;

    private final Loop loop;
    private final ReferenceCounted file;
    private final FileChannel channel;
    private final String name;
    private final long length;
    private final long end;
    private long position;
    private int chunkBytes = FIRST_CHUNK_BYTES;
    private @Nullable Receiver reader;
    private boolean closed;

    /**
     * @param file is retained for as long as {@code channel} must stay open
     * @param name as octets
     */
    public FileBody(Loop loop, ReferenceCounted file, FileChannel channel, String name, long position, long length) {
        this.loop = loop;
        this.file = file;
        this.channel = channel;
        this.name = name;
        this.position = position;
        this.length = length;
        this.end = position + length;
        file.retain();
    }

    /** The first {@code length} bytes of a file. Takes ownership of {@code channel}. Safe on any thread. */
    public static Body owning(Loop loop, FileChannel channel, String name, long length) {
        // A region that is never sent: it counts references, and closes its channel after the last.
        ReferenceCounted file = new DefaultFileRegion(channel, 0, length);
        Body body = new FileBody(loop, file, channel, name, 0, length);
        file.release();
        return body;
    }

    /** Blocks. Gives fewer than {@code length} bytes only at the end of the file. */
    public static ByteBuf read(FileChannel channel, long position, int length, ByteBufAllocator allocator)
            throws IOException {
        ByteBuf buffer = allocator.directBuffer(length);
        try {
            while (buffer.writerIndex() < length) {
                int done = buffer.writerIndex();
                if (buffer.writeBytes(channel, position + done, length - done) < 0) break;
            }
            return buffer;
        } catch (IOException e) {
            buffer.release();
            throw e;
        }
    }

    /** Whose fault it is that a write failed, with the region that it was to send if there was one. */
    public static Failure failureToSend(@Nullable FileRegion region, Throwable cause) {
        return region instanceof Region ours ? ours.explain(cause) : Failure.clientLeft();
    }

    @Override
    public long length() {
        return length;
    }

    @Override
    public void read(Receiver receiver) {
        if (closed) return;
        if (reader == null) loop.fileReads().join();
        reader = receiver;
        if (position == end) receiver.onEnd(null);
        else loop.fileReads().add(this);
    }

    /** It is this body's turn in the {@link FileReadQueue}. */
    @Override
    public Future<?> startRead() {
        Receiver receiver = requireNonNull(reader);
        long from = position;
        // A power of two, which is what the allocator would round up to anyway.
        int allowed = Math.clamp(Integer.highestOneBit(loop.fileReads().share()), FIRST_CHUNK_BYTES, chunkBytes);
        int count = (int) Math.min(allowed, end - from);
        chunkBytes = Math.min(2 * allowed, MAX_CHUNK_BYTES);
        position += count;
        file.retain();
        Future<ByteBuf> chunk = fetch(from, count);
        return chunk.addListener(_ -> {
            file.release();
            if (!chunk.isSuccess()) {
                if (!closed) receiver.onError(chunk.cause());
            } else if (closed) {
                chunk.getNow().release();
            } else {
                receiver.onChunk(chunk.getNow());
            }
        });
    }

    @Override
    public @Nullable FileRegion takeRegion() {
        // Netty's io_uring transport keeps the offsets of a region in ints.
        if (end > Integer.MAX_VALUE && loop.platform().io() == IoTransport.IO_URING) return null;
        if (closed || end - position != length) return null;
        file.retain();
        position = end;
        return new Region();
    }

    @Override
    public void close(@Nullable Throwable cause) {
        if (closed) return;
        closed = true;
        if (reader != null) loop.fileReads().leave(this);
        file.release();
    }

    private Future<ByteBuf> fetch(long from, int count) {
        ByteBuf cached = PageCache.read(channel, from, count, loop.allocator());
        if (cached == null) return loop.offload(() -> readChunk(from, count));
        // Not at once, or a reader that is always ready would hold the loop for the whole file.
        return loop.eventLoop().submit(() -> cached);
    }

    private ByteBuf readChunk(long from, int count) throws IOException {
        PageCache.link();
        ByteBuf chunk = read(channel, from, count, loop.allocator());
        if (chunk.readableBytes() == count) return chunk;
        chunk.release();
        throw shrunk();
    }

    private Failure shrunk() {
        return Failure.internal(Octets.toText(name) + " shrank while it was being sent");
    }

    private final class Region extends DefaultFileRegion {
        Region() {
            super(channel, end - length, length);
        }

        /** Netty has only its words to tell this from a broken socket. */
        Failure explain(Throwable cause) {
            return String.valueOf(cause.getMessage()).contains("Underlying file size")
                    ? shrunk()
                    : Failure.clientLeft();
        }

        @Override
        protected void deallocate() {
            FileBody.this.file.release();
        }
    }
}
