package d2o.ruby.telemetry;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;

/** Turns a script's value into text that a receiver accepts, whatever bytes it has. */
final class RubyText {
    private RubyText() {}

    /** Cuts it short, and replaces what is not UTF-8. */
    static String of(IRubyObject value, int maxBytes) {
        ByteList bytes = value.asString().getByteList();
        return new String(bytes.unsafeBytes(), bytes.begin(), Math.min(bytes.length(), maxBytes), UTF_8);
    }
}
