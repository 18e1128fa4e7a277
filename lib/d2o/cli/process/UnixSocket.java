package d2o.cli.process;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.nio.charset.StandardCharsets.UTF_8;

import d2o.os.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * One of Linux's Unix sockets. Java's own have neither datagrams nor abstract addresses. In a name, an at sign stands
 * for the zero byte that starts an abstract address.
 */
public record UnixSocket(int descriptor) implements AutoCloseable {
    public static final int STREAM = 1;
    static final int DATAGRAM = 2;

    /** @param pid 0 for a process of another container */
    public record Peer(int pid, int uid) {}

    private static final int AF_UNIX = 1;
    private static final int SOCK_CLOEXEC = 0x80000;
    private static final int SOL_SOCKET = 1;
    private static final int SO_PEERCRED = 17;
    private static final int SHUT_RDWR = 2;
    private static final int MSG_DONTWAIT = 0x40;
    private static final int MSG_WAITALL = 0x100;
    private static final int MSG_NOSIGNAL = 0x4000;
    private static final int BACKLOG = 64;

    public static UnixSocket connect(int type, String name) throws IOException {
        return open(type, "connect", name);
    }

    static UnixSocket listen(String name) throws IOException {
        UnixSocket socket = open(STREAM, "bind", name);
        Libc.call("listen", socket.descriptor, BACKLOG);
        return socket;
    }

    private static UnixSocket open(int type, String function, String name) throws IOException {
        byte[] path = name.replaceFirst("^@", "\0").getBytes(UTF_8);
        UnixSocket socket = new UnixSocket(Libc.call("socket", AF_UNIX, type | SOCK_CLOEXEC, 0));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment address = arena.allocate(Short.BYTES + path.length, Short.BYTES);
            address.set(JAVA_SHORT, 0, (short) AF_UNIX);
            MemorySegment.copy(path, 0, address, JAVA_BYTE, Short.BYTES, path.length);
            Libc.call(function, socket.descriptor, address, (int) address.byteSize());
            return socket;
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    UnixSocket accept() throws IOException {
        return new UnixSocket(Libc.call("accept4", descriptor, MemorySegment.NULL, MemorySegment.NULL, SOCK_CLOEXEC));
    }

    /** As the kernel saw it connect or listen. */
    public Peer peer() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment credentials = arena.allocate(JAVA_INT, 3);
            MemorySegment length = arena.allocateFrom(JAVA_INT, (int) credentials.byteSize());
            Libc.call("getsockopt", descriptor, SOL_SOCKET, SO_PEERCRED, credentials, length);
            return new Peer(credentials.getAtIndex(JAVA_INT, 0), credentials.getAtIndex(JAVA_INT, 1));
        }
    }

    /** Never waits: what the socket's buffer cannot take is dropped. */
    public void send(String text) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment bytes = arena.allocateFrom(JAVA_BYTE, text.getBytes(UTF_8));
            Libc.call("send", descriptor, bytes, bytes.byteSize(), MSG_DONTWAIT | MSG_NOSIGNAL);
        }
    }

    /** Waits for {@code limit} bytes, or for the end of the stream. */
    public String receive(int limit) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment bytes = arena.allocate(limit);
            int length = Libc.call("recv", descriptor, bytes, bytes.byteSize(), MSG_WAITALL);
            return new String(bytes.asSlice(0, length).toArray(JAVA_BYTE), UTF_8);
        }
    }

    /** Also ends an {@link #accept} that waits. */
    void shutDown() {
        try {
            Libc.call("shutdown", descriptor, SHUT_RDWR);
        } catch (IOException _) {
            // The peer has gone already.
        }
    }

    @Override
    public void close() {
        try {
            Libc.call("close", descriptor);
        } catch (IOException _) {
            // Linux frees the descriptor in any case.
        }
    }
}
