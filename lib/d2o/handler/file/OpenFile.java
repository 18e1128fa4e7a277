package d2o.handler.file;

import d2o.body.FileBody;
import d2o.http.Body;
import d2o.http.Validators;
import d2o.loop.Loop;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.AbstractReferenceCounted;
import io.netty.util.ReferenceCounted;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import org.jspecify.annotations.Nullable;

/** One version of a file, shared by the cache and the bodies that send it. A small one is held in memory. */
final class OpenFile extends AbstractReferenceCounted {
    private static final int MAX_SMALL_BYTES = 64 * 1024;

    private final String name;
    private final long size;
    private final Validators validators;

    /** Closed already if there is {@link #content}. */
    private final FileChannel channel;

    private final @Nullable ByteBuf content;

    private OpenFile(String name, FileStatus status, long size, FileChannel channel, @Nullable ByteBuf content) {
        this.name = name;
        this.size = size;
        this.validators = Validators.of(status.modified(), size);
        this.channel = channel;
        this.content = content;
    }

    static boolean isSmall(long size) {
        return size <= MAX_SMALL_BYTES;
    }

    /** Blocks. The size is measured anew, as the file may have been replaced since {@code status} was taken. */
    static OpenFile open(String name, FileStatus status, ByteBufAllocator allocator) throws IOException {
        FileChannel channel = FileChannel.open(FileNames.toPath(name));
        try {
            long size = channel.size();
            if (!isSmall(size)) return new OpenFile(name, status, size, channel, null);
            ByteBuf content = FileBody.read(channel, 0, (int) size, allocator);
            channel.close();
            return new OpenFile(name, status, content.readableBytes(), channel, content);
        } catch (IOException e) {
            channel.close();
            throw e;
        }
    }

    String name() {
        return name;
    }

    long size() {
        return size;
    }

    Validators validators() {
        return validators;
    }

    /** A part of the file, which stays readable until the body is closed. */
    Body body(Loop loop, long position, long length) {
        if (content != null) return Body.of(content.retainedSlice((int) position, (int) length));
        return new FileBody(loop, this, channel, name, position, length);
    }

    @Override
    protected void deallocate() {
        if (content != null) content.release();
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public ReferenceCounted touch(Object hint) {
        return this;
    }
}
