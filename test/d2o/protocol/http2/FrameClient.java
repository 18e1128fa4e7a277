package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.CANCEL;
import static io.netty.handler.codec.http2.Http2FrameTypes.CONTINUATION;
import static io.netty.handler.codec.http2.Http2FrameTypes.DATA;
import static io.netty.handler.codec.http2.Http2FrameTypes.GO_AWAY;
import static io.netty.handler.codec.http2.Http2FrameTypes.HEADERS;
import static io.netty.handler.codec.http2.Http2FrameTypes.PING;
import static io.netty.handler.codec.http2.Http2FrameTypes.PUSH_PROMISE;
import static io.netty.handler.codec.http2.Http2FrameTypes.RST_STREAM;
import static io.netty.handler.codec.http2.Http2FrameTypes.SETTINGS;
import static io.netty.handler.codec.http2.Http2FrameTypes.WINDOW_UPDATE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.testing.RawConnection;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.DefaultHttp2HeadersEncoder;
import io.netty.handler.codec.http2.EmptyHttp2Headers;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersEncoder;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An HTTP/2 client driven frame by frame, for what real clients refuse to do or to show. */
public final class FrameClient implements AutoCloseable {
    public static final int END_STREAM = 1;
    public static final int ACK = 1;
    public static final int END_HEADERS = 4;
    public static final int MAX_FRAME = 16_384;

    /** Every frame read so far. */
    final List<Frame> seen = new ArrayList<>();

    public final RawConnection wire;
    private final DefaultHttp2HeadersEncoder encoder =
            new DefaultHttp2HeadersEncoder(Http2HeadersEncoder.NEVER_SENSITIVE, true);
    private final DefaultHttp2HeadersDecoder decoder = new DefaultHttp2HeadersDecoder();

    public record Frame(byte type, int flags, int stream, ByteBuffer payload, Http2Headers fields) {
        boolean endsStream() {
            return type == RST_STREAM || ((type == DATA || type == HEADERS) && (flags & END_STREAM) != 0);
        }

        public Http2Error error() {
            return Http2Error.valueOf(payload.getInt(type == GO_AWAY ? 4 : 0));
        }

        /** The last stream of a GOAWAY, the promised one of a PUSH_PROMISE, or a WINDOW_UPDATE's increment. */
        public int number() {
            return payload.getInt(0);
        }

        public String field(String name) {
            return String.valueOf(fields.get(name));
        }
    }

    private FrameClient(RawConnection wire) {
        this.wire = wire;
    }

    /** @param settings identifiers and values in turn */
    public static FrameClient over(RawConnection wire, int... settings) {
        var client = new FrameClient(wire);
        wire.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
        ByteBuffer payload = ByteBuffer.allocate(3 * settings.length);
        for (int i = 0; i < settings.length; i += 2)
            payload.putShort((short) settings[i]).putInt(settings[i + 1]);
        client.send(SETTINGS, 0, 0, payload.array());
        return client;
    }

    public static byte[] frame(byte type, int flags, int stream, byte[] payload) {
        return ByteBuffer.allocate(9 + payload.length)
                .putInt(payload.length << 8 | type)
                .put((byte) flags)
                .putInt(stream)
                .put(payload)
                .array();
    }

    public static byte[] int32(int value) {
        return ByteBuffer.allocate(4).putInt(value).array();
    }

    public void send(byte type, int flags, int stream, byte[] payload) {
        wire.send(frame(type, flags, stream, payload));
    }

    public void get(int stream, String path, String... fields) {
        headers(stream, END_STREAM, request("GET", path, fields));
    }

    public void post(int stream, String path, String... fields) {
        headers(stream, 0, request("POST", path, fields));
    }

    public void headers(int stream, int flags, byte[] block) {
        for (int at = 0; at < block.length; at += MAX_FRAME) {
            int end = Math.min(block.length, at + MAX_FRAME);
            int allFlags = (at == 0 ? flags : 0) | (end == block.length ? END_HEADERS : 0);
            send(at == 0 ? HEADERS : CONTINUATION, allFlags, stream, Arrays.copyOfRange(block, at, end));
        }
    }

    public void data(int stream, String text, boolean last) {
        send(DATA, last ? END_STREAM : 0, stream, text.getBytes(ISO_8859_1));
    }

    public void cancel(int stream) {
        send(RST_STREAM, 0, stream, int32((int) CANCEL.code()));
    }

    public void openWindow(int stream, int bytes) {
        send(WINDOW_UPDATE, 0, stream, int32(bytes));
    }

    public byte[] request(String method, String path, String... fields) {
        Stream<String> pseudo = Stream.of(":method", method, ":scheme", "http", ":authority", "site", ":path", path);
        return block(Stream.concat(pseudo, Stream.of(fields)).toArray(String[]::new));
    }

    /** Names and values in turn, unchecked. */
    public byte[] block(String... fields) {
        Http2Headers headers = new DefaultHttp2Headers(false);
        for (int i = 0; i < fields.length; i += 2) headers.add(fields[i], fields[i + 1]);
        ByteBuf block = Unpooled.buffer();
        try {
            encoder.encodeHeaders(1, headers, block);
        } catch (Http2Exception e) {
            throw new AssertionError(e);
        }
        return ByteBufUtil.getBytes(block);
    }

    /** The first frame that passes the test, be it one that was already read. */
    public Frame await(Predicate<Frame> test) {
        return seen.stream()
                .filter(test)
                .findFirst()
                .orElseGet(() ->
                        Stream.generate(this::read).filter(test).findFirst().orElseThrow());
    }

    public Frame await(byte type, int stream) {
        return await(frame -> frame.type() == type && frame.stream() == stream);
    }

    public String status(int stream) {
        return await(HEADERS, stream).field(":status");
    }

    public String body(int stream) {
        await(frame -> frame.stream() == stream && frame.endsStream());
        return frames(DATA)
                .filter(frame -> frame.stream() == stream)
                .map(frame -> new String(frame.payload().array(), ISO_8859_1))
                .collect(Collectors.joining());
    }

    /** The streams of the DATA frames until these have ended, with each unbroken run counted once. */
    List<Integer> orderOfData(int... streams) {
        for (int stream : streams) body(stream);
        List<Integer> order = new ArrayList<>();
        frames(DATA).map(Frame::stream).forEach(stream -> {
            if (order.isEmpty() || !order.getLast().equals(stream)) order.add(stream);
        });
        return order;
    }

    Stream<Frame> frames(byte type) {
        return seen.stream().filter(frame -> frame.type() == type);
    }

    /** Returns once the server has dealt with all that was sent. */
    public void sync() {
        int mark = seen.size();
        send(PING, 0, 0, ByteBuffer.allocate(8).putLong(mark).array());
        await(frame ->
                frame.type() == PING && frame.flags() == ACK && frame.payload().getLong(0) == mark);
    }

    @Override
    public void close() {
        wire.close();
    }

    private Frame read() {
        ByteBuffer head = ByteBuffer.wrap(wire.readBytes(9));
        byte type = head.get(3);
        byte[] payload = wire.readBytes(head.getInt(0) >>> 8);
        var frame = new Frame(type, head.get(4), head.getInt(5), ByteBuffer.wrap(payload), fields(type, payload));
        seen.add(frame);
        return frame;
    }

    private Http2Headers fields(byte type, byte[] payload) {
        if (type != HEADERS && type != PUSH_PROMISE) return EmptyHttp2Headers.INSTANCE;
        try {
            return decoder.decodeHeaders(1, Unpooled.wrappedBuffer(payload).skipBytes(type == HEADERS ? 0 : 4));
        } catch (Http2Exception e) {
            throw new AssertionError(e);
        }
    }
}
