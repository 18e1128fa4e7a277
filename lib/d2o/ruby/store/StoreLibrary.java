package d2o.ruby.store;

import static java.util.Objects.requireNonNull;
import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.asFloat;
import static org.jruby.api.Convert.toLong;
import static org.jruby.api.Create.newArray;
import static org.jruby.api.Error.argumentError;
import static org.jruby.api.Error.rangeError;
import static org.jruby.api.Error.typeError;

import d2o.ruby.errors.RubyErrors;
import d2o.ruby.interop.NativeModules;
import d2o.ruby.interop.PerRuntime;
import d2o.ruby.interop.RubyStrings;
import d2o.store.SingleFlight;
import d2o.store.Store;
import d2o.store.StoreFailure;
import java.time.Duration;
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
    private static final PerRuntime<Store> STORE = new PerRuntime<>(Store.class);
    private static final int MAX_KEY_BYTES = 4096;

    private interface Operation {
        IRubyObject run(Store store, RubyCaller caller, String key);
    }

    private StoreLibrary() {}

    /** Defines nothing yet, as most scripts never use the store. */
    public static void offer(Ruby runtime, Store store) {
        STORE.set(runtime, store);
    }

    public static void load(Ruby runtime) {
        NativeModules.define(runtime, "Store", StoreLibrary.class);
    }

    @JRubyMethod(meta = true)
    public static IRubyObject get(ThreadContext context, IRubyObject self, IRubyObject key) {
        return on(context, key, (store, caller, name) -> read(caller, store, name));
    }

    @JRubyMethod(meta = true)
    public static IRubyObject set(
            ThreadContext context, IRubyObject self, IRubyObject key, IRubyObject value, IRubyObject ttl) {
        return on(context, key, (store, caller, name) -> {
            caller.await(store.backend().set(caller, name, write(context, store, value), seconds(ttl)));
            return value;
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject add(
            ThreadContext context, IRubyObject self, IRubyObject key, IRubyObject value, IRubyObject ttl) {
        return on(context, key, (store, caller, name) -> {
            return asBoolean(
                    context,
                    caller.await(store.backend().add(caller, name, write(context, store, value), seconds(ttl))));
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject delete(ThreadContext context, IRubyObject self, IRubyObject key) {
        return on(context, key, (store, caller, name) -> {
            store.singleFlight().forget(name);
            return asBoolean(context, caller.await(store.backend().delete(caller, name)));
        });
    }

    /** Returns the sum, and the seconds left. */
    @JRubyMethod(meta = true)
    public static IRubyObject incr(
            ThreadContext context, IRubyObject self, IRubyObject key, IRubyObject by, IRubyObject ttl) {
        return on(context, key, (store, caller, name) -> {
            var count = caller.await(store.backend().increment(caller, name, toLong(context, by), seconds(ttl)))
                    .orElse(null);
            if (count != null)
                return newArray(context, asFixnum(context, count.sum()), inSeconds(context, count.timeLeft()));
            IRubyObject found = read(caller, store, name);
            if (found instanceof RubyInteger) throw rangeError(context, "a counter must fit into 64 bits");
            throw typeError(
                    context, "cannot add to the " + found.getType().getName(context) + " at " + key.inspect(context));
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject prolong(
            ThreadContext context, IRubyObject self, IRubyObject key, IRubyObject by, IRubyObject max) {
        return on(context, key, (store, caller, name) -> {
            var outcome = caller.await(
                    store.backend().prolong(caller, name, requireNonNull(seconds(by)), requireNonNull(seconds(max))));
            return newArray(context, asBoolean(context, outcome.done()), inSeconds(context, outcome.timeLeft()));
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject ttl(ThreadContext context, IRubyObject self, IRubyObject key) {
        return on(context, key, (store, caller, name) -> {
            return inSeconds(
                    context,
                    caller.await(store.backend().timeLeft(caller, name)).orElse(null));
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject fetch(
            ThreadContext context, IRubyObject self, IRubyObject key, IRubyObject ttl, IRubyObject wait, Block block) {
        return on(context, key, (store, caller, name) -> {
            var fetch = new SingleFlight.Fetch(
                    store.backend(),
                    name,
                    seconds(ttl),
                    requireNonNull(seconds(wait)),
                    () -> write(context, store, block.yieldSpecific(context)));
            return ValueReader.read(context, store.singleFlight().fetch(caller, fetch));
        });
    }

    private static IRubyObject on(ThreadContext context, IRubyObject key, Operation operation) {
        if (!(key instanceof RubyString || key instanceof RubySymbol || key instanceof RubyFixnum)) {
            throw typeError(context, "a key must be a String, a Symbol or an Integer, got " + key.inspect(context));
        }
        String name = RubyStrings.octets(key);
        if (name.length() > MAX_KEY_BYTES) {
            throw argumentError(context, "a key may have " + MAX_KEY_BYTES + " bytes, got " + name.length());
        }
        try {
            Store store = STORE.get(context);
            return operation.run(store, new RubyCaller(context), name);
        } catch (StoreFailure e) {
            String type =
                    switch (e.kind) {
                        case UNAVAILABLE -> "H2O::Store::Unavailable";
                        case FULL -> "H2O::Store::Full";
                        case FETCH_FAILED -> "H2O::Store::FetchFailed";
                        case UNREADABLE -> "H2O::Store::FormatError";
                        case RECURSIVE_FETCH -> throw argumentError(context, e.getMessage());
                    };
            throw RubyErrors.of(context, type, e.getMessage() + " (key " + key.inspect(context) + ")");
        }
    }

    private static IRubyObject read(RubyCaller caller, Store store, String key) {
        String stored = caller.await(store.backend().get(caller, key)).orElse(null);
        return stored == null ? caller.context().nil : ValueReader.read(caller.context(), stored);
    }

    private static String write(ThreadContext context, Store store, IRubyObject value) {
        return ValueWriter.write(context, value, store.maxValueBytes());
    }

    private static IRubyObject inSeconds(ThreadContext context, @Nullable Duration time) {
        return time == null ? context.nil : asFloat(context, time.toNanos() / 1e9);
    }

    private static @Nullable Duration seconds(IRubyObject value) {
        if (value.isNil()) return null;
        return Duration.ofNanos((long) (Math.min(value.convertToFloat().getValue(), 1e9) * 1e9));
    }
}
