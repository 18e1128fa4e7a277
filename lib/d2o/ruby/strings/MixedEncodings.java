package d2o.ruby.strings;

import static org.jruby.util.StringSupport.CR_VALID;

import org.jcodings.Encoding;
import org.jcodings.specific.ASCIIEncoding;
import org.jcodings.specific.UTF8Encoding;
import org.jruby.Ruby;
import org.jruby.RubyRegexp;
import org.jruby.RubyString;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.backtrace.RubyStackTraceElement;
import org.jruby.util.ByteList;
import org.jruby.util.CodeRangeable;
import org.jruby.util.StringSupport;
import org.jruby.util.io.EncodingUtils;
import org.jspecify.annotations.Nullable;

/**
 * What JRuby calls, through {@link StringPatch}, where it would otherwise refuse a binary String beside a UTF-8 one.
 * For a script, the two are then taken as bytes. The result is UTF-8 if the left one is and both are valid as such, and
 * else binary. For a library, and in other runtimes, each method gives Ruby's own answer.
 */
public final class MixedEncodings {
    private static final String KEY = "d2o.mixedEncodings";
    private static final Encoding BINARY = ASCIIEncoding.INSTANCE;
    private static final Encoding UTF8 = UTF8Encoding.INSTANCE;

    private MixedEncodings() {}

    /** Call it before any script runs, as it changes the hash codes of binary Strings. */
    public static void allowIn(Ruby runtime) {
        runtime.getObject().setInternalVariable(KEY, true);
    }

    /** For two Strings that have no compatible encoding. */
    public static @Nullable Encoding commonEncoding(@Nullable CodeRangeable left, @Nullable CodeRangeable right) {
        if (!(left instanceof RubyString string) || right == null) return null;
        return commonEncoding(string.getRuntime(), left.getByteList(), right.getByteList());
    }

    public static @Nullable Encoding commonEncoding(Ruby runtime, ByteList left, ByteList right) {
        if (!mayMix(runtime, left.getEncoding(), right.getEncoding())) return null;
        return left.getEncoding().equals(UTF8) && isUtf8(left) && isUtf8(right) ? UTF8 : BINARY;
    }

    /** For two Strings that are not comparable. */
    public static boolean areComparable(CodeRangeable left, CodeRangeable right) {
        return left instanceof RubyString string
                && left.getByteList().equal(right.getByteList())
                && mayMix(string.getRuntime(), encodingOf(left), encodingOf(right));
    }

    /** Returns whether it has appended the bytes, which Ruby would not. */
    public static boolean append(
            Ruby runtime, CodeRangeable target, byte[] bytes, int start, int length, Encoding encoding) {
        if (!mayMix(runtime, encodingOf(target), encoding)) return false;
        boolean isText = encodingOf(target).equals(UTF8)
                && target.scanForCodeRange() == CR_VALID
                && isUtf8(new ByteList(bytes, start, length, false));
        EncodingUtils.strBufCat(runtime, target, bytes, start, length);
        target.getByteList().setEncoding(isText ? UTF8 : BINARY);
        target.setCodeRange(CR_VALID);
        return true;
    }

    /** The encoding in which to compile a pattern for a String that it does not fit; null if they may not mix. */
    public static @Nullable Encoding matchEncoding(ThreadContext context, RubyString subject, RubyRegexp regexp) {
        Encoding pattern = regexp.getEncoding();
        if (!mayMix(context.runtime, subject.getEncoding(), pattern)) return null;
        return isUtf8(subject.getByteList()) ? pattern : BINARY;
    }

    /** What an encoding adds to the hash code of a String that is not ASCII. Equal Strings need equal codes. */
    public static int hashOf(Encoding encoding, Ruby runtime) {
        return (encoding.equals(BINARY) && isAllowedIn(runtime) ? UTF8 : encoding).getIndex();
    }

    private static boolean isUtf8(ByteList bytes) {
        return StringSupport.codeRangeScan(UTF8, bytes.getUnsafeBytes(), bytes.getBegin(), bytes.getRealSize())
                != StringSupport.CR_BROKEN;
    }

    private static boolean mayMix(Ruby runtime, Encoding one, Encoding other) {
        boolean mixed = (one.equals(BINARY) && other.equals(UTF8)) || (one.equals(UTF8) && other.equals(BINARY));
        return mixed && isAllowedIn(runtime) && isCalledByScript(runtime.getCurrentContext());
    }

    private static boolean isAllowedIn(Ruby runtime) {
        return runtime.getObject().hasInternalVariable(KEY);
    }

    /** Libraries are what comes from a jar, a gem or the system's folder of Ruby libraries. */
    private static boolean isCalledByScript(ThreadContext context) {
        RubyStackTraceElement caller = context.getSingleBacktrace();
        String file = caller == null ? null : caller.getFileName();
        return file != null
                && !file.startsWith("uri:classloader:")
                && !file.startsWith("/usr/lib/ruby/")
                && !file.contains("/gems/");
    }

    private static Encoding encodingOf(CodeRangeable string) {
        return string.getByteList().getEncoding();
    }
}
