package bench.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/** Pipelines its requests. Each one that is to be abandoned gets a connection of its own. */
public final class Http1Connection implements CheckedConnection {
    private final Socket socket;
    private final InputStream in;
    private final List<Socket> started = new ArrayList<>();

    public Http1Connection(int port) throws IOException {
        socket = Sockets.connect(port);
        in = new BufferedInputStream(socket.getInputStream());
    }

    @Override
    public void exchange(List<CheckedRequest> requests) throws IOException {
        send(socket, requests);
        for (CheckedRequest request : requests) checkReply(request);
    }

    @Override
    public void start(String target) throws IOException {
        started.add(Sockets.connect(socket.getPort()));
        send(started.getLast(), List.of(CheckedRequest.get(target, "")));
    }

    @Override
    public void abandon() throws IOException {
        while (!started.isEmpty()) started.removeLast().close();
    }

    @Override
    public void close() throws IOException {
        abandon();
        socket.close();
    }

    private static void send(Socket to, List<CheckedRequest> requests) throws IOException {
        var text = new StringBuilder();
        for (CheckedRequest request : requests) {
            text.append(request.method()).append(' ').append(request.target()).append(" HTTP/1.1\r\nhost: site\r\n");
            if (!request.upload().isEmpty())
                text.append("content-length: " + request.upload().length() + "\r\n");
            text.append("\r\n").append(request.upload());
        }
        to.getOutputStream().write(text.toString().getBytes(ISO_8859_1));
    }

    private void checkReply(CheckedRequest request) throws IOException {
        int status = Integer.parseInt(readLine().split(" ")[1]);
        int length = -1;
        for (String field = readLine(); !field.isEmpty(); field = readLine()) {
            String name = "content-length: ";
            if (field.regionMatches(true, 0, name, 0, name.length()))
                length = Integer.parseInt(field.substring(name.length()));
        }
        request.check(status, length < 0 ? readChunks() : read(length));
    }

    private String readChunks() throws IOException {
        var content = new StringBuilder();
        int size;
        do {
            size = Integer.parseInt(readLine(), 16);
            content.append(read(size));
            if (!readLine().isEmpty()) throw new IOException("a chunk is longer than its size");
        } while (size > 0);
        return content.toString();
    }

    private String read(int count) throws IOException {
        return new String(in.readNBytes(count), ISO_8859_1);
    }

    private String readLine() throws IOException {
        var line = new StringBuilder();
        for (int octet = in.read(); octet != '\n'; octet = in.read()) {
            if (octet < 0) throw new EOFException("the server closed the connection");
            if (octet != '\r') line.append((char) octet);
        }
        return line.toString();
    }
}
