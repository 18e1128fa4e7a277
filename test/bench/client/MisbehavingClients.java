package bench.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** Clients that misbehave, a hundred a second, and a backend that never answers them. */
public final class MisbehavingClients implements AutoCloseable {
    private static final int KEPT_OPEN = 1500;
    private static final String PATHS = """
            /stalled: {proxy.reverse.url: "%1$s"}
            /trouble:
              mruby.handler: |
                lambda do |env|
                  body = env["rack.input"].read
                  case env["PATH_INFO"]
                  when "/parse" then JSON.parse(body)
                  when "/stall" then http_request("%1$s").join
                  when "/events" then next H2O::EventStream.open { sleep }
                  end
                  [200, {}, [body.size.to_s]]
                end
            """;

    private static final List<byte[]> REQUESTS = List.of(
            post("/trouble/parse", "[" + "{},".repeat(500_000) + "0]", 0),
            post("/trouble/parse", "7".repeat(1_000_000), 0),
            post("/trouble/stall", "x".repeat(1_000_000), 0),
            post("/trouble/read", "x", 999),
            post("/trouble/events", "", 0),
            post("/stalled", "", 0));

    private final ServerSocket stalled = new ServerSocket(0, 4096, InetAddress.getLoopbackAddress());
    private final Deque<Socket> open = new ArrayDeque<>();
    private int sent;

    public MisbehavingClients() throws IOException {}

    /** What the server's config needs for them. */
    public String paths() {
        return PATHS.formatted("http://127.0.0.1:" + stalled.getLocalPort() + "/");
    }

    /** Returns how many requests they have made in all. */
    public int sendFor(Duration time, int port) throws IOException, InterruptedException {
        for (long end = System.nanoTime() + time.toNanos(); System.nanoTime() < end; Thread.sleep(10)) {
            if (open.size() == KEPT_OPEN) open.remove().close();
            Socket socket = Sockets.connect(port);
            open.add(socket);
            byte[] request = REQUESTS.get(sent++ % REQUESTS.size());
            Thread.startVirtualThread(() -> {
                try {
                    socket.getOutputStream().write(request);
                } catch (IOException refused) {
                    // The server is free to hang up on them.
                }
            });
        }
        return sent;
    }

    @Override
    public void close() throws IOException {
        while (!open.isEmpty()) open.remove().close();
        stalled.close();
    }

    private static byte[] post(String path, String body, int bytesWithheld) {
        return "POST %s HTTP/1.1\r\nhost: a\r\ncontent-length: %d\r\n\r\n%s"
                .formatted(path, body.length() + bytesWithheld, body)
                .getBytes(ISO_8859_1);
    }
}
