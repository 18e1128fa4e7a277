package d2o.ruby.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.asFloat;

import d2o.ruby.fiber.MemoryAccount;
import d2o.store.StoreFailure;
import java.math.BigInteger;
import org.jcodings.Encoding;
import org.jcodings.specific.UTF8Encoding;
import org.jruby.RubyArray;
import org.jruby.RubyBignum;
import org.jruby.RubyHash;
import org.jruby.RubyString;
import org.jruby.api.Create;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;

/** Reads what {@link ValueWriter} wrote. Anyone may have written to Redis, so it trusts no length. */
final class ValueReader {
    private static final String USUAL_ENCODING = "UTF-8:";
    private static final int DIGITS_THAT_FIT = 18;

    private final ThreadContext context;
    private final String in;
    private int at;

    private ValueReader(ThreadContext context, String in) {
        this.context = context;
        this.in = in;
    }

    static IRubyObject read(ThreadContext context, String octets) {
        MemoryAccount.noteValue(context, octets.length(), "a value from H2O::Store");
        try {
            if (!octets.startsWith(ValueWriter.MAGIC)) return asFixnum(context, Long.parseLong(octets));
            return new ValueReader(context, octets).whole();
        } catch (NumberFormatException | IndexOutOfBoundsException _) {
            throw malformed();
        }
    }

    private IRubyObject whole() {
        at = ValueWriter.MAGIC.length();
        String version = Integer.toString(Integer.parseInt(until(' ')));
        if (!version.equals(ValueWriter.VERSION)) {
            throw StoreFailure.unreadable("the entry has format version " + version
                    + ", and this d2o reads only version " + ValueWriter.VERSION);
        }
        IRubyObject value = item(0);
        if (at != in.length()) throw malformed();
        return value;
    }

    private IRubyObject item(int depth) {
        if (depth > ValueWriter.MAX_DEPTH) throw malformed();
        return switch (in.charAt(at++)) {
            case 'n' -> context.nil;
            case 't' -> context.tru;
            case 'f' -> context.fals;
            case 'i' -> integer();
            case 'd' -> asFloat(context, Double.parseDouble(until(':')));
            case 's' -> text();
            case 'y' -> symbol(text());
            case 'a' -> array(depth + 1);
            case 'h' -> hash(depth + 1);
            default -> throw malformed();
        };
    }

    private IRubyObject integer() {
        int end = in.indexOf(':', at);
        if (end - at > DIGITS_THAT_FIT) return RubyBignum.bignorm(context.runtime, new BigInteger(until(':')));
        return asFixnum(context, number());
    }

    @SuppressWarnings("deprecation") // This getBytes suits octets, and saves a copy.
    private RubyString text() {
        Encoding encoding = encoding();
        byte[] bytes = new byte[count()];
        in.getBytes(at, at + bytes.length, bytes, 0);
        at += bytes.length;
        return RubyString.newString(context.runtime, new ByteList(bytes, encoding, false));
    }

    private Encoding encoding() {
        if (in.startsWith(USUAL_ENCODING, at)) {
            at += USUAL_ENCODING.length();
            return UTF8Encoding.INSTANCE;
        }
        var name = new ByteList(until(':').getBytes(ISO_8859_1), false);
        Encoding encoding = context.runtime.getEncodingService().loadEncoding(name);
        if (encoding == null) throw malformed();
        return encoding;
    }

    private IRubyObject symbol(RubyString name) {
        if (name.isBrokenString()) throw malformed();
        return name.intern(context);
    }

    private IRubyObject array(int depth) {
        RubyArray<?> array = Create.newArray(context);
        for (int left = count(); left > 0; left--) array.append(context, item(depth));
        return array;
    }

    private IRubyObject hash(int depth) {
        RubyHash hash = Create.newHash(context);
        for (int left = count(); left > 0; left--) {
            IRubyObject key = item(depth);
            // The Hash would otherwise look up a frozen copy.
            if (key instanceof RubyString) key.setFrozen(true);
            hash.op_aset(context, key, item(depth));
        }
        return hash;
    }

    /** Of bytes or items, each of which takes at least one byte of what is left. */
    private int count() {
        long count = number();
        if (count < 0 || count > in.length() - at) throw malformed();
        return (int) count;
    }

    private long number() {
        int start = at;
        at = in.indexOf(':', start) + 1;
        return Long.parseLong(in, start, at - 1, 10);
    }

    private String until(char end) {
        String field = in.substring(at, in.indexOf(end, at));
        at += field.length() + 1;
        return field;
    }

    private static StoreFailure malformed() {
        return StoreFailure.unreadable("the entry is not in d2o's format");
    }
}
