package d2o.handler.esi;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.util.ArrayDeque;

/** Text that waits to be sent. It keeps the arrays that it is given, which may be those of the cache. */
final class TextQueue {
    private final ArrayDeque<byte[]> arrays = new ArrayDeque<>();
    private int offset;
    private long size;

    void add(byte[] text) {
        if (text.length > 0) arrays.add(text);
        size += text.length;
    }

    long size() {
        return size;
    }

    /** Gathers the next bytes into one buffer, which costs less than a write of each array. The caller owns it. */
    ByteBuf take(ByteBufAllocator allocator, int maxBytes) {
        int length = (int) Math.min(size, maxBytes);
        ByteBuf chunk = allocator.ioBuffer(length);
        for (int left = length; left > 0; ) {
            byte[] text = arrays.getFirst();
            int count = Math.min(left, text.length - offset);
            chunk.writeBytes(text, offset, count);
            left -= count;
            offset += count;
            if (offset == text.length) {
                arrays.removeFirst();
                offset = 0;
            }
        }
        size -= length;
        return chunk;
    }
}
