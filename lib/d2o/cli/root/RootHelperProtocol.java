package d2o.cli.root;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import d2o.os.Libc;
import d2o.os.PrivilegedAction;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;

/**
 * What the server and its helper say to each other. A request is an action on one line. Its reply is one message, with
 * either descriptors or the reason for having none. The layouts are those of 64-bit Linux.
 */
final class RootHelperProtocol {
    static final String ENDED = "the privileged helper has ended; a restart brings it back";

    private static final int MAX_REASON_BYTES = 2048;
    private static final int MAX_DESCRIPTORS = 4;

    // struct msghdr
    private static final int HEADER_BYTES = 56;
    private static final int VECTOR = 16;
    private static final int VECTOR_COUNT = 24;
    private static final int CONTROL = 32;
    private static final int CONTROL_BYTES = 40;

    // struct cmsghdr
    private static final int LEVEL = 8;
    private static final int TYPE = 12;
    private static final int DATA = 16;
    private static final int SOL_SOCKET = 1;
    private static final int SCM_RIGHTS = 1;

    private RootHelperProtocol() {}

    /** It has no comma and no line break. */
    static String encode(PrivilegedAction action) {
        return action.arguments().stream()
                .map(word -> " " + Base64.getEncoder().encodeToString(word.getBytes(UTF_8)))
                .collect(joining("", action.kind().name(), ""));
    }

    /** Throws an {@link IllegalArgumentException} for anything that {@link #encode} did not make. */
    static PrivilegedAction decode(String line) {
        List<String> parts = List.of(line.split(" ", -1));
        return new PrivilegedAction(
                PrivilegedAction.Kind.valueOf(parts.getFirst()),
                parts.stream()
                        .skip(1)
                        .map(word -> new String(Base64.getDecoder().decode(word), UTF_8))
                        .toList());
    }

    /** Borrows the descriptors. */
    static void grant(int socket, int... descriptors) throws IOException {
        send(socket, "granted", descriptors);
    }

    static void refuse(int socket, String reason) throws IOException {
        send(socket, reason.isEmpty() ? "refused" : reason);
    }

    /** The descriptors of a grant, which the caller owns. A refusal is thrown. */
    static int[] awaitReply(int socket) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(MAX_REASON_BYTES);
            MemorySegment control = arena.allocate(DATA + (long) MAX_DESCRIPTORS * Integer.BYTES, Long.BYTES);
            MemorySegment header = header(arena, text, control);
            int length = Libc.call("recvmsg", socket, header, 0);
            if (length == 0) throw new EOFException(ENDED);
            if (header.get(JAVA_LONG, CONTROL_BYTES) == 0) {
                throw new IOException(new String(text.asSlice(0, length).toArray(JAVA_BYTE), UTF_8));
            }
            return control.asSlice(DATA, control.get(JAVA_LONG, 0) - DATA).toArray(JAVA_INT);
        }
    }

    private static void send(int socket, String text, int... descriptors) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment control = MemorySegment.NULL;
            if (descriptors.length > 0) {
                control = arena.allocate(DATA + (long) descriptors.length * Integer.BYTES, Long.BYTES);
                control.set(JAVA_LONG, 0, control.byteSize());
                control.set(JAVA_INT, LEVEL, SOL_SOCKET);
                control.set(JAVA_INT, TYPE, SCM_RIGHTS);
                MemorySegment.copy(descriptors, 0, control, JAVA_INT, DATA, descriptors.length);
            }
            byte[] bytes = text.getBytes(UTF_8);
            bytes = Arrays.copyOf(bytes, Math.min(bytes.length, MAX_REASON_BYTES));
            Libc.call("sendmsg", socket, header(arena, arena.allocateFrom(JAVA_BYTE, bytes), control), 0);
        }
    }

    private static MemorySegment header(Arena arena, MemorySegment text, MemorySegment control) {
        MemorySegment header = arena.allocate(HEADER_BYTES, Long.BYTES);
        header.set(ADDRESS, VECTOR, arena.allocateFrom(JAVA_LONG, text.address(), text.byteSize()));
        header.set(JAVA_LONG, VECTOR_COUNT, 1);
        header.set(ADDRESS, CONTROL, control);
        header.set(JAVA_LONG, CONTROL_BYTES, control.byteSize());
        return header;
    }
}
