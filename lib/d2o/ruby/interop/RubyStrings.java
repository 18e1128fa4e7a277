package d2o.ruby.interop;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.util.AsciiString;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import org.jcodings.Encoding;
import org.jcodings.specific.ASCIIEncoding;
import org.jcodings.specific.UTF8Encoding;
import org.jruby.Ruby;
import org.jruby.RubyString;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;
import org.jruby.util.StringSupport;

/**
 * Bytes from the network as Ruby Strings. mruby's strings have no encoding, so H2O scripts mix such data with literals
 * and match it against regexps freely. Both work here if valid UTF-8 is marked as such and anything else as binary.
 */
public final class RubyStrings {
    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());
    private static final long HIGH_BITS = 0x8080808080808080L;

    private RubyStrings() {}

    /** Takes ownership of {@code bytes}. */
    public static RubyString text(Ruby runtime, byte[] bytes) {
        RubyString text = tagged(runtime, bytes, UTF8Encoding.INSTANCE);
        if (isAscii(bytes)) text.setCodeRange(StringSupport.CR_7BIT);
        return text.scanForCodeRange() == StringSupport.CR_BROKEN ? binary(runtime, bytes) : text;
    }

    public static RubyString text(Ruby runtime, CharSequence octets) {
        return text(runtime, bytes(octets));
    }

    /** Takes ownership of {@code bytes}. */
    public static RubyString binary(Ruby runtime, byte[] bytes) {
        return tagged(runtime, bytes, ASCIIEncoding.INSTANCE);
    }

    /** The bytes of {@code value.to_s}, one per char. */
    public static String octets(IRubyObject value) {
        ByteList bytes = value.asString().getByteList();
        return new String(bytes.unsafeBytes(), bytes.begin(), bytes.length(), ISO_8859_1);
    }

    /** Eight bytes at a time. JRuby looks at each, which took a tenth of the time of a script that joins a page. */
    private static boolean isAscii(byte[] bytes) {
        int at = 0;
        for (; at <= bytes.length - Long.BYTES; at += Long.BYTES) {
            if (((long) WORDS.get(bytes, at) & HIGH_BITS) != 0) return false;
        }
        while (at < bytes.length && bytes[at] >= 0) at++;
        return at == bytes.length;
    }

    private static RubyString tagged(Ruby runtime, byte[] bytes, Encoding encoding) {
        return RubyString.newString(runtime, new ByteList(bytes, encoding, false));
    }

    public static byte[] bytes(CharSequence octets) {
        return octets instanceof AsciiString ascii
                ? ascii.toByteArray()
                : octets.toString().getBytes(ISO_8859_1);
    }
}
