package d2o.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;

/** Targets, header values and request variables are bytes, held one per char. These convert them from and to text. */
public final class Octets {
    private Octets() {}

    /** The UTF-8 bytes of {@code text}, one per char. */
    public static String of(String text) {
        return new String(text.getBytes(UTF_8), ISO_8859_1);
    }

    /** Reads the bytes as UTF-8. */
    public static String toText(String octets) {
        return new String(octets.getBytes(ISO_8859_1), UTF_8);
    }

    /** As {@link #toText}, but a byte that is no part of a UTF-8 character is read as Latin-1, and so stays visible. */
    public static String toTextOrLatin1(String octets) {
        ByteBuffer bytes = ByteBuffer.wrap(octets.getBytes(ISO_8859_1));
        CharBuffer text = CharBuffer.allocate(bytes.remaining());
        CharsetDecoder decoder = UTF_8.newDecoder();
        while (decoder.decode(bytes, text, true).isError()) text.put((char) (bytes.get() & 0xff));
        return text.flip().toString();
    }
}
