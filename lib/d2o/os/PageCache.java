package d2o.os;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.channels.FileChannel;
import org.jspecify.annotations.Nullable;

/** Reads what Linux has of a file in memory. That never waits for a disk, so a loop needs no other thread for it. */
public final class PageCache {
    private static final int RWF_NOWAIT = 8;

    /** AMD's Zen 3 copies nine times slower to 16 bytes past the start of a page, which is where malloc puts buffers. */
    private static final int HEADROOM = 64;

    private static volatile boolean linked;

    private static final class Native {
        static final @Nullable MethodHandle PREADV2 = Linker.nativeLinker()
                .defaultLookup()
                .find("preadv2")
                .map(symbol -> Linker.nativeLinker()
                        .downcallHandle(
                                symbol,
                                FunctionDescriptor.of(JAVA_LONG, JAVA_INT, ADDRESS, JAVA_INT, JAVA_LONG, JAVA_INT)))
                .orElse(null);
    }

    private PageCache() {}

    /** Blocks the first time. Until then, {@link #read} finds nothing. */
    public static void link() {
        if (!linked) linked = Descriptors.areReachable() && Native.PREADV2 != null;
    }

    /** Null unless all of it can be had at once. A plain read then tells why. */
    public static @Nullable ByteBuf read(FileChannel channel, long position, int length, ByteBufAllocator allocator) {
        if (!linked) return null;
        ByteBuf buffer = null;
        try (Arena arena = Arena.ofConfined()) {
            buffer = allocator.directBuffer(HEADROOM + length);
            long address =
                    MemorySegment.ofBuffer(buffer.nioBuffer(HEADROOM, length)).address();
            MemorySegment vector = arena.allocateFrom(JAVA_LONG, address, length);
            long count = (long) requireNonNull(Native.PREADV2)
                    .invokeExact(Descriptors.of(channel), vector, 1, position, RWF_NOWAIT);
            if (count == length) return buffer.setIndex(HEADROOM, HEADROOM + length);
        } catch (Throwable _) {
            // Such as a lack of buffers, which the plain read will meet too.
        }
        if (buffer != null) buffer.release();
        return null;
    }
}
