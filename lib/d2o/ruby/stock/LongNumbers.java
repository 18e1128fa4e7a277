package d2o.ruby.stock;

import d2o.http.Failure;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.interop.BuiltInMethods;
import java.util.List;
import org.jruby.RubyModule;
import org.jruby.RubyString;
import org.jruby.anno.JRubyMethod;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;

/** Reading an Integer of millions of digits takes minutes and cannot be interrupted, so such text is refused. */
public final class LongNumbers {
    private static final int MAX_DIGITS = 20_000;

    private LongNumbers() {}

    static void define(ThreadContext context) {
        BuiltInMethods.redefine(context, context.runtime.getString(), OfString.class);
        WrappedMethod.wrap(context, context.runtime.getString(), "to_r", (caller, self, _, original) -> {
            check(caller, self, 10);
            return original.get();
        });
        RubyModule kernel = context.runtime.getKernel();
        for (RubyModule owner : List.of(kernel, kernel.singletonClass(context))) {
            for (String name : List.of("Integer", "Rational")) {
                WrappedMethod.wrap(context, owner, name, (caller, _, args, original) -> {
                    if (args.length > 0) check(caller, args[0], Character.MAX_RADIX);
                    return original.get();
                });
            }
        }
    }

    /** Raises {@code H2O::Overloaded} for a number that is too long. Digits inside a string are only text. */
    static void checkJson(ThreadContext context, ByteList json) {
        boolean inString = false;
        for (int i = 0, digits = 0; i < json.length(); i++) {
            int octet = json.get(i);
            if (octet == '\\') i++;
            if (octet == '"') inString = !inString;
            digits = !inString && octet >= '0' && octet <= '9' ? digits + 1 : 0;
            if (digits > MAX_DIGITS) throw tooLong(context);
        }
    }

    private static void check(ThreadContext context, IRubyObject value, int base) {
        if (!(value instanceof RubyString text) || text.size() <= MAX_DIGITS) return;
        ByteList bytes = text.getByteList();
        for (int i = 0, digits = 0; i < bytes.length(); i++) {
            int octet = bytes.get(i);
            if (Character.digit(octet, base) >= 0) digits++;
            else if (" \t\n\r\f\013+-_./".indexOf(octet) < 0) return;
            else if (digits > 0 && Character.isWhitespace(octet)) return;
            if (digits > MAX_DIGITS) throw tooLong(context);
        }
    }

    private static RaiseException tooLong(ThreadContext context) {
        return RubyErrors.refused(context, Failure.tooLarge("a number in text may have " + MAX_DIGITS + " digits"));
    }

    /** Defined outright, as scripts call it too often for a wrapper. */
    public static final class OfString {
        private OfString() {}

        @JRubyMethod(name = "to_i")
        public static IRubyObject toInteger(ThreadContext context, IRubyObject self) {
            check(context, self, 10);
            return ((RubyString) self).to_i(context);
        }

        @JRubyMethod(name = "to_i")
        public static IRubyObject toInteger(ThreadContext context, IRubyObject self, IRubyObject base) {
            check(context, self, Character.MAX_RADIX);
            return ((RubyString) self).to_i(context, base);
        }
    }
}
