package d2o.os;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Field;
import java.nio.channels.Channel;

/** Between descriptors and Java's streams. The JDK has no API for that, so this needs the launcher's flags. */
public final class Descriptors {
    /** The two ends of a pipe. */
    public record Ends(int read, int write) {}

    private Descriptors() {}

    /** Whether something failed because the process, or the system, has no descriptor left. Java has no type for that. */
    public static boolean areUsedUp(Throwable failure) {
        return String.valueOf(failure.getMessage()).contains("Too many open files")
                || (failure.getCause() != null && areUsedUp(failure.getCause()));
    }

    public static Ends pipe() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment ends = arena.allocate(JAVA_INT, 2);
            Libc.call("pipe", ends);
            return new Ends(ends.getAtIndex(JAVA_INT, 0), ends.getAtIndex(JAVA_INT, 1));
        }
    }

    /** Takes ownership of {@code descriptor}. */
    public static InputStream reading(int descriptor) {
        return new FileInputStream(wrap(descriptor));
    }

    /** Takes ownership of {@code descriptor}. */
    public static OutputStream writing(int descriptor) {
        return new FileOutputStream(wrap(descriptor));
    }

    /** Whether the JVM's flags allow {@link #of}. */
    public static boolean areReachable() {
        Module jdk = Object.class.getModule();
        Module ours = Descriptors.class.getModule();
        return jdk.isOpen("java.io", ours) && jdk.isOpen("sun.nio.ch", ours);
    }

    /** For the JDK's own file and socket channels. The descriptor stays the channel's. */
    public static int of(Channel channel) {
        try {
            return field(FileDescriptor.class).getInt(field(channel.getClass()).get(channel));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot reach the descriptor of " + channel, e);
        }
    }

    private static FileDescriptor wrap(int descriptor) {
        try {
            FileDescriptor wrapped = new FileDescriptor();
            field(FileDescriptor.class).setInt(wrapped, descriptor);
            return wrapped;
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot make a stream of a descriptor", e);
        }
    }

    private static Field field(Class<?> owner) throws NoSuchFieldException {
        Field field = owner.getDeclaredField("fd");
        field.setAccessible(true);
        return field;
    }
}
