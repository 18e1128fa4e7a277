package d2o.ruby.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.jruby.api.Error.argumentError;
import static org.jruby.api.Error.typeError;

import org.jruby.RubyArray;
import org.jruby.RubyBoolean;
import org.jruby.RubyFixnum;
import org.jruby.RubyFloat;
import org.jruby.RubyHash;
import org.jruby.RubyInteger;
import org.jruby.RubyNil;
import org.jruby.RubyString;
import org.jruby.RubySymbol;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;

/** Writes plain data in the stored format, which docs/state.md describes. Any change to it needs a new version. */
final class ValueWriter {
    static final String MAGIC = "d2o/";
    static final String VERSION = "1";
    static final int MAX_DEPTH = 100;

    private static final byte[] HEADER = (MAGIC + VERSION + " ").getBytes(ISO_8859_1);
    private static final int INITIAL_BYTES = 128;

    private final ThreadContext context;
    private final long maxBytes;
    private final ByteList out = new ByteList(INITIAL_BYTES);

    private ValueWriter(ThreadContext context, long maxBytes) {
        this.context = context;
        this.maxBytes = maxBytes;
        out.append(HEADER);
    }

    /** Returns octets. */
    static String write(ThreadContext context, IRubyObject value, long maxBytes) {
        // As Redis writes integers, so that it can add to them.
        if (value instanceof RubyFixnum number) return Long.toString(number.getValue());
        ValueWriter writer = new ValueWriter(context, maxBytes);
        writer.item(value, 0);
        return new String(writer.out.unsafeBytes(), 0, writer.out.length(), ISO_8859_1);
    }

    private void item(IRubyObject value, int depth) {
        if (depth > MAX_DEPTH) throw argumentError(context, "the value holds itself, or is nested too deeply");
        switch (value) {
            case RubyNil _ -> out.append('n');
            case RubyBoolean flag -> out.append(flag.isTrue() ? 't' : 'f');
            case RubyFixnum number -> field('i', Long.toString(number.getValue()));
            case RubyInteger number -> field('i', number.asBigInteger(context).toString());
            case RubyFloat number -> field('d', Double.toString(number.getValue()));
            case RubyString string -> text('s', string);
            case RubySymbol symbol -> text('y', symbol.asString());
            case RubyArray<?> array -> {
                field('a', Integer.toString(array.size()));
                for (int i = 0; i < array.size(); i++) item(array.entry(i), depth + 1);
            }
            case RubyHash hash -> {
                field('h', Integer.toString(hash.size()));
                hash.visitAll(context, (_, _, key, inner, _) -> {
                    item(key, depth + 1);
                    item(inner, depth + 1);
                });
            }
            default ->
                throw typeError(
                        context,
                        "H2O::Store cannot keep an instance of "
                                + value.getType().getName(context)
                                + ", only Strings, Symbols, Integers, Floats, true, false, nil, Arrays and Hashes");
        }
        requireRoom(0);
    }

    private void text(char tag, RubyString string) {
        requireRoom(string.size());
        out.append(tag).append(string.getEncoding().getName());
        field(':', Integer.toString(string.size()));
        out.append(string.getByteList());
    }

    private void field(char tag, String ascii) {
        out.append(tag);
        for (int i = 0; i < ascii.length(); i++) out.append(ascii.charAt(i));
        out.append(':');
    }

    private void requireRoom(long bytes) {
        if (out.length() + bytes <= maxBytes) return;
        throw argumentError(context, "the value takes more than " + maxBytes + " bytes, an eighth of store.max-bytes");
    }
}
