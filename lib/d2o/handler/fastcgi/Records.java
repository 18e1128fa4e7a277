package d2o.handler.fastcgi;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;

/** FastCGI's wire format. Names and values are octets. The {@link Gateway} uses this, so it needs only the JDK. */
final class Records {
    static final int VERSION = 1;
    static final int HEADER_BYTES = 8;
    static final int MAX_CONTENT_BYTES = 0xffff;

    static final int BEGIN_REQUEST = 1;
    static final int ABORT_REQUEST = 2;
    static final int END_REQUEST = 3;
    static final int PARAMS = 4;
    static final int STDIN = 5;
    static final int STDOUT = 6;
    static final int STDERR = 7;
    static final int GET_VALUES = 9;
    static final int GET_VALUES_RESULT = 10;
    static final int UNKNOWN_TYPE = 11;

    /** The id of records that are about the connection, and not about a request. */
    static final int MANAGEMENT_ID = 0;

    /** The content of {@link #BEGIN_REQUEST}, {@link #END_REQUEST} and {@link #UNKNOWN_TYPE}. */
    static final int FIXED_CONTENT_BYTES = 8;

    /** Where {@link #END_REQUEST} has one of the statuses that follow. */
    static final int PROTOCOL_STATUS_AT = 4;

    static final int REQUEST_COMPLETE = 0;
    static final int CANNOT_MULTIPLEX = 1;
    static final int OVERLOADED = 2;
    static final int UNKNOWN_ROLE = 3;

    /** A flag of {@link #BEGIN_REQUEST}. */
    static final int KEEP_CONNECTION = 1;

    /** A connection carries one request at a time. */
    static final int REQUEST_ID = 1;

    static final byte RESPONDER = 1;

    private static final int LONG_LENGTH = 0x8000_0000;

    private Records() {}

    static byte[] header(int type, int requestId, int contentBytes) {
        return ByteBuffer.allocate(HEADER_BYTES)
                .put((byte) VERSION)
                .put((byte) type)
                .putShort((short) requestId)
                .putShort((short) contentBytes)
                .array();
    }

    /** A question that every application answers, once it reads from its connection again. */
    static byte[] getValues() {
        ByteArrayOutputStream name = new ByteArrayOutputStream();
        writePair(name, "FCGI_MPXS_CONNS", "");
        return ByteBuffer.allocate(HEADER_BYTES + name.size())
                .put(header(GET_VALUES, MANAGEMENT_ID, name.size()))
                .put(name.toByteArray())
                .array();
    }

    static boolean isManagementAnswer(int type) {
        return type == GET_VALUES_RESULT || type == UNKNOWN_TYPE;
    }

    /** All of a request that comes before its body. */
    static byte[] requestHead(Map<String, String> params, boolean keepConnection) {
        ByteArrayOutputStream head = new ByteArrayOutputStream(1024);
        write(head, BEGIN_REQUEST, new byte[] {
            0, RESPONDER, (byte) (keepConnection ? KEEP_CONNECTION : 0), 0, 0, 0, 0, 0
        });
        ByteArrayOutputStream pairs = new ByteArrayOutputStream(1024);
        params.forEach((name, value) -> {
            // PHP cannot read a pair that straddles two records.
            if (pairs.size() + 2 * Integer.BYTES + name.length() + value.length() > MAX_CONTENT_BYTES) {
                write(head, PARAMS, pairs.toByteArray());
                pairs.reset();
            }
            writePair(pairs, name, value);
        });
        write(head, PARAMS, pairs.toByteArray());
        head.writeBytes(header(PARAMS, REQUEST_ID, 0));
        return head.toByteArray();
    }

    static void writePair(ByteArrayOutputStream out, String name, String value) {
        writeLength(out, name.length());
        writeLength(out, value.length());
        out.writeBytes(name.getBytes(ISO_8859_1));
        out.writeBytes(value.getBytes(ISO_8859_1));
    }

    /** The content of an {@link #END_REQUEST}. */
    static byte[] ending(int protocolStatus) {
        byte[] content = new byte[FIXED_CONTENT_BYTES];
        content[PROTOCOL_STATUS_AT] = (byte) protocolStatus;
        return content;
    }

    /** Reads the joined content of a request's {@link #PARAMS} records. */
    static Map<String, String> params(byte[] pairs) throws ProtocolException {
        Map<String, String> params = new LinkedHashMap<>();
        try {
            for (ByteBuffer in = ByteBuffer.wrap(pairs); in.hasRemaining(); ) {
                int nameLength = readLength(in);
                int valueLength = readLength(in);
                params.put(readText(in, nameLength), readText(in, valueLength));
            }
        } catch (BufferUnderflowException _) {
            throw new ProtocolException("a parameter is cut short");
        }
        return params;
    }

    /** Writes as many records as {@code content} needs, and none if it is empty. */
    private static void write(ByteArrayOutputStream out, int type, byte[] content) {
        for (int at = 0; at < content.length; at += MAX_CONTENT_BYTES) {
            int length = Math.min(MAX_CONTENT_BYTES, content.length - at);
            out.writeBytes(header(type, REQUEST_ID, length));
            out.write(content, at, length);
        }
    }

    private static void writeLength(ByteArrayOutputStream out, int length) {
        if (length <= Byte.MAX_VALUE) out.write(length);
        else
            out.writeBytes(ByteBuffer.allocate(Integer.BYTES)
                    .putInt(length | LONG_LENGTH)
                    .array());
    }

    private static int readLength(ByteBuffer in) {
        byte first = in.get();
        return first >= 0 ? first : in.position(in.position() - 1).getInt() & ~LONG_LENGTH;
    }

    private static String readText(ByteBuffer in, int length) {
        if (length > in.remaining()) throw new BufferUnderflowException();
        byte[] text = new byte[length];
        in.get(text);
        return new String(text, ISO_8859_1);
    }
}
