package bench.client;

import static io.netty.handler.codec.http2.Http2CodecUtil.DEFAULT_WINDOW_SIZE;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE;
import static io.netty.handler.codec.http2.Http2Flags.ACK;
import static io.netty.handler.codec.http2.Http2Flags.END_HEADERS;
import static io.netty.handler.codec.http2.Http2Flags.END_STREAM;
import static io.netty.handler.codec.http2.Http2FrameTypes.DATA;
import static io.netty.handler.codec.http2.Http2FrameTypes.GO_AWAY;
import static io.netty.handler.codec.http2.Http2FrameTypes.HEADERS;
import static io.netty.handler.codec.http2.Http2FrameTypes.RST_STREAM;
import static io.netty.handler.codec.http2.Http2FrameTypes.SETTINGS;
import static io.netty.handler.codec.http2.Http2FrameTypes.WINDOW_UPDATE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.DefaultHttp2HeadersEncoder;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Gives each request a stream. The uploads of one exchange must fit in a frame, as it never waits for a window. */
public final class Http2Connection implements CheckedConnection {
    private static final int WINDOW = 1 << 30;

    private final Socket socket;
    private final DataInputStream in;
    private final ByteBuf out = Unpooled.buffer();
    private final DefaultHttp2HeadersEncoder encoder = new DefaultHttp2HeadersEncoder();
    private final DefaultHttp2HeadersDecoder decoder = new DefaultHttp2HeadersDecoder();
    private final Map<Integer, Awaited> awaited = new HashMap<>();
    private final List<Integer> started = new ArrayList<>();
    private int lastStream = -1;
    private int owedToWindow = WINDOW - DEFAULT_WINDOW_SIZE;

    private static final class Awaited {
        final CheckedRequest request;
        final StringBuilder content = new StringBuilder();
        int status;

        Awaited(CheckedRequest request) {
            this.request = request;
        }
    }

    public Http2Connection(int port) throws IOException {
        socket = Sockets.connect(port);
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        out.writeCharSequence("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", ISO_8859_1);
        frame(SETTINGS, 0, 0, 6).writeChar(SETTINGS_INITIAL_WINDOW_SIZE).writeInt(WINDOW);
    }

    @Override
    public void exchange(List<CheckedRequest> requests) throws IOException {
        if (owedToWindow > 0) frame(WINDOW_UPDATE, 0, 0, 4).writeInt(owedToWindow);
        owedToWindow = 0;
        for (CheckedRequest request : requests) awaited.put(request(request), new Awaited(request));
        flush();
        while (!awaited.isEmpty()) readFrame();
    }

    @Override
    public void start(String target) throws IOException {
        started.add(request(CheckedRequest.get(target, "")));
        flush();
    }

    @Override
    public void abandon() throws IOException {
        for (int stream : started) frame(RST_STREAM, 0, stream, 4).writeInt((int) Http2Error.CANCEL.code());
        started.clear();
        flush();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    private int request(CheckedRequest request) throws IOException {
        lastStream += 2;
        var head = new DefaultHttp2Headers(false)
                .method(request.method())
                .scheme("http")
                .authority("site")
                .path(request.target());
        ByteBuf block = Unpooled.buffer(64);
        try {
            encoder.encodeHeaders(lastStream, head, block);
        } catch (Http2Exception e) {
            throw new IOException(e);
        }
        int upload = request.upload().length();
        frame(HEADERS, END_HEADERS | (upload == 0 ? END_STREAM : 0), lastStream, block.readableBytes())
                .writeBytes(block);
        if (upload > 0) frame(DATA, END_STREAM, lastStream, upload).writeCharSequence(request.upload(), ISO_8859_1);
        return lastStream;
    }

    private void readFrame() throws IOException {
        int lengthAndType = in.readInt();
        byte type = (byte) lengthAndType;
        int flags = in.readUnsignedByte();
        int stream = in.readInt();
        byte[] payload = new byte[lengthAndType >>> 8];
        in.readFully(payload);
        Awaited reply = awaited.get(stream);
        switch (type) {
            case HEADERS -> {
                // Even that of an abandoned stream, as it changes the decoder's table.
                int status = status(stream, payload);
                if (reply != null) reply.status = status;
            }
            case DATA -> {
                owedToWindow += payload.length;
                if (reply != null) reply.content.append(new String(payload, ISO_8859_1));
            }
            case SETTINGS -> {
                if (flags != ACK) frame(SETTINGS, ACK, 0, 0);
            }
            case RST_STREAM -> {
                if (reply != null) throw new IOException("the server reset " + reply.request.target());
            }
            case GO_AWAY -> throw new IOException("GOAWAY: " + new String(payload, 8, payload.length - 8, ISO_8859_1));
            default -> {}
        }
        if (reply == null || (flags & END_STREAM) == 0) return;
        awaited.remove(stream);
        reply.request.check(reply.status, reply.content.toString());
    }

    private int status(int stream, byte[] block) throws IOException {
        try {
            return Integer.parseInt(decoder.decodeHeaders(stream, Unpooled.wrappedBuffer(block))
                    .status()
                    .toString());
        } catch (Http2Exception e) {
            throw new IOException(e);
        }
    }

    /** Writes a frame's head. The caller adds the payload. */
    private ByteBuf frame(byte type, int flags, int stream, int length) {
        return out.writeMedium(length).writeByte(type).writeByte(flags).writeInt(stream);
    }

    private void flush() throws IOException {
        out.readBytes(socket.getOutputStream(), out.readableBytes()).clear();
    }
}
