package bench.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import bench.Operation;
import d2o.testing.RawConnection;
import d2o.testing.Unchecked;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * A text message that a WebSocket sends back. Each of several sockets has one under way, and every echo is checked. The
 * JDK's client would cut a large message into fragments, which browsers do not at this size.
 */
public record Echoes(String url, int bytes) implements Operation {
    private static final int SOCKETS = 16;
    private static final int FINAL_TEXT = 0x81;
    private static final int MASKED = 0x80;

    private static final String HANDSHAKE = "GET %s HTTP/1.1\r\nHost: shop.test\r\nUpgrade: websocket\r\n"
            + "Connection: Upgrade\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n";

    @Override
    public void check() {
        repeat(0);
    }

    @Override
    public long repeat(int seconds) {
        List<Socket> sockets = new ArrayList<>();
        try {
            while (sockets.size() < SOCKETS) sockets.add(Unchecked.get(this::open));
            return Unchecked.get(() -> talk(sockets, System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds)));
        } finally {
            sockets.forEach(socket -> Unchecked.run(socket::close));
        }
    }

    private long talk(List<Socket> sockets, long end) throws IOException {
        byte[] message = frame(true);
        byte[] expected = frame(false);
        byte[] echo = new byte[expected.length];
        long count = 0;
        do {
            for (Socket socket : sockets) socket.getOutputStream().write(message);
            for (Socket socket : sockets) {
                if (socket.getInputStream().readNBytes(echo, 0, echo.length) < echo.length
                        || !Arrays.equals(echo, expected)) throw new IllegalStateException("a wrong echo from " + url);
                count++;
            }
        } while (System.nanoTime() - end < 0);
        return count;
    }

    private Socket open() throws IOException {
        URI uri = URI.create(url);
        Socket socket = Sockets.connect(uri.getPort());
        socket.getOutputStream().write(HANDSHAKE.formatted(uri.getPath()).getBytes(ISO_8859_1));
        int status = RawConnection.over(socket).readHeadReply().status();
        if (status != 101) throw new IllegalStateException(url + " answered a handshake with " + status);
        return socket;
    }

    /** RFC 6455, 5.2. */
    private byte[] frame(boolean masked) {
        int flag = masked ? MASKED : 0;
        ByteBuffer frame = ByteBuffer.allocate(bytes + 14).put((byte) FINAL_TEXT);
        if (bytes < 126) frame.put((byte) (flag | bytes));
        else if (bytes <= 0xffff) frame.put((byte) (flag | 126)).putShort((short) bytes);
        else frame.put((byte) (flag | 127)).putLong(bytes);
        if (masked) frame.putInt(0x01010101);
        for (int i = 0; i < bytes; i++) frame.put((byte) (masked ? 'x' ^ 1 : 'x'));
        return Arrays.copyOf(frame.array(), frame.position());
    }
}
