package d2o.ruby.store;

import static java.util.Objects.requireNonNull;
import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.asFloat;
import static org.jruby.api.Convert.toLong;
import static org.jruby.api.Error.argumentError;
import static org.jruby.api.Error.rangeError;
import static org.jruby.api.Error.typeError;

import d2o.ruby.fiber.RubyErrors;
import d2o.ruby.interop.RubyStrings;
import d2o.store.StoreFailure;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.function.BiFunction;
import org.jruby.Ruby;
import org.jruby.RubyFixnum;
import org.jruby.RubyInteger;
import org.jruby.RubyString;
import org.jruby.RubySymbol;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** The Java half of {@code ruby/d2o/store.rb}, which loads it and checks the options. */
public final class StoreLibrary {
    private static final String KEY = "d2o.store";
    private static final int MAX_KEY_BYTES = 4096;

    private StoreLibrary() {}

    /** Defines nothing yet, as most scripts never use the store. */
    public static void offer(Ruby runtime, Store store) {
        runtime.getObject().setInternalVariable(KEY, store);
    }

    public static void load(Ruby runtime) {
        ThreadContext context = runtime.getCurrentContext();
        runtime.getClassFromPath("H2O::Native")
                .defineModuleUnder(context, "Store")
                .defineMethods(context, StoreLibrary.class);
    }

    @JRubyMethod(meta = true)
    public static IRubyObject get(ThreadContext context, IRubyObject self, IRubyObject key) {
        return on(context, key, (store, name) -> read(context, store, name));
    }

    @JRubyMethod(meta = true)
    public static IRubyObject set(
            ThreadContext context, IRubyObject self, IRubyObject key, IRubyObject value, IRubyObject ttl) {
        return on(context, key, (store, name) -> {
            store.backend().set(context, name, write(context, store, value), seconds(ttl));
            return value;
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject add(
            ThreadContext context, IRubyObject self, IRubyObject key, IRubyObject value, IRubyObject ttl) {
        return on(context, key, (store, name) -> {
            return asBoolean(context, store.backend().add(context, name, write(context, store, value), seconds(ttl)));
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject delete(ThreadContext context, IRubyObject self, IRubyObject key) {
        return on(context, key, (store, name) -> {
            store.singleFlight().forget(name);
            return asBoolean(context, store.backend().delete(context, name));
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject incr(
            ThreadContext context, IRubyObject self, IRubyObject key, IRubyObject by, IRubyObject ttl) {
        return on(context, key, (store, name) -> {
            OptionalLong sum = store.backend().increment(context, name, toLong(context, by), seconds(ttl));
            if (sum.isPresent()) return asFixnum(context, sum.getAsLong());
            IRubyObject found = read(context, store, name);
            if (found instanceof RubyInteger) throw rangeError(context, "a counter must fit into 64 bits");
            throw typeError(
                    context, "cannot add to the " + found.getType().getName(context) + " at " + key.inspect(context));
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject ttl(ThreadContext context, IRubyObject self, IRubyObject key) {
        return on(context, key, (store, name) -> {
            Duration left = store.backend().timeLeft(context, name);
            return left == null ? context.nil : asFloat(context, left.toNanos() / 1e9);
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject fetch(
            ThreadContext context, IRubyObject self, IRubyObject key, IRubyObject ttl, IRubyObject wait, Block block) {
        return on(context, key, (store, name) -> {
            var fetch = new SingleFlight.Fetch(
                    store.backend(),
                    name,
                    seconds(ttl),
                    requireNonNull(seconds(wait)),
                    () -> write(context, store, block.yieldSpecific(context)));
            return ValueReader.read(context, store.singleFlight().fetch(context, fetch));
        });
    }

    private static IRubyObject on(ThreadContext context, IRubyObject key, BiFunction<Store, String, IRubyObject> work) {
        if (!(key instanceof RubyString || key instanceof RubySymbol || key instanceof RubyFixnum)) {
            throw typeError(context, "a key must be a String, a Symbol or an Integer, got " + key.inspect(context));
        }
        String name = RubyStrings.octets(key);
        if (name.length() > MAX_KEY_BYTES) {
            throw argumentError(context, "a key may have " + MAX_KEY_BYTES + " bytes, got " + name.length());
        }
        try {
            return work.apply((Store) requireNonNull(context.runtime.getObject().getInternalVariable(KEY)), name);
        } catch (StoreFailure e) {
            throw RubyErrors.of(context, e.rubyClass, e.getMessage() + " (key " + key.inspect(context) + ")");
        }
    }

    private static IRubyObject read(ThreadContext context, Store store, String key) {
        String stored = store.backend().get(context, key);
        return stored == null ? context.nil : ValueReader.read(context, stored);
    }

    private static String write(ThreadContext context, Store store, IRubyObject value) {
        return ValueWriter.write(context, value, store.maxValueBytes());
    }

    private static @Nullable Duration seconds(IRubyObject value) {
        if (value.isNil()) return null;
        return Duration.ofNanos((long) (Math.min(value.convertToFloat().getValue(), 1e9) * 1e9));
    }
}
