package d2o.ruby.rack;

import d2o.ruby.interop.RubyStrings;
import org.jruby.Ruby;
import org.jruby.RubyString;

/** Whose rules the apps of a runtime expect, where the two differ. */
public enum RackDialect {
    /** {@code mruby.handler}. */
    H2O,
    /** {@code rack.app}: Rack's specification. */
    RACK;

    /** What the client sent, as a String. Takes ownership of {@code bytes}. */
    RubyString string(Ruby runtime, byte[] bytes) {
        return this == H2O ? RubyStrings.text(runtime, bytes) : RubyStrings.binary(runtime, bytes);
    }
}
