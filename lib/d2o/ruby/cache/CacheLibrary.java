package d2o.ruby.cache;

import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Error.argumentError;

import d2o.cache.HttpCache;
import d2o.cache.purge.Purge;
import d2o.loop.Loop;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.NativeModules;
import d2o.ruby.interop.PerRuntime;
import d2o.ruby.interop.RubyStrings;
import d2o.store.StoreFailure;
import java.util.concurrent.CompletableFuture;
import org.jruby.Ruby;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** The Java half of {@code ruby/d2o/cache.rb}, which loads it and checks the options. */
public final class CacheLibrary {
    private static final PerRuntime<HttpCache> CACHE = new PerRuntime<>(HttpCache.class);

    private CacheLibrary() {}

    public static void offer(Ruby runtime, HttpCache cache) {
        CACHE.set(runtime, cache);
    }

    /** The cache of the server that this runtime belongs to. */
    public static HttpCache cacheOf(ThreadContext context) {
        return CACHE.get(context);
    }

    public static void load(Ruby runtime) {
        NativeModules.define(runtime, "Cache", CacheLibrary.class);
    }

    @JRubyMethod(meta = true)
    public static IRubyObject purge(
            ThreadContext context, IRubyObject self, IRubyObject kind, IRubyObject value, IRubyObject soft) {
        Purge purge;
        try {
            purge = new Purge(Purge.Kind.valueOf(kind.asJavaString()), RubyStrings.octets(value), soft.isTrue());
        } catch (IllegalArgumentException e) {
            throw argumentError(context, e.getMessage());
        }
        HttpCache cache = cacheOf(context);
        Loop loop = Waits.loop(context);
        CompletableFuture<Integer> count = new CompletableFuture<>();
        Waits.post(
                context,
                loop,
                () -> cache.purge(loop, purge).whenComplete((found, failure) -> {
                    if (failure == null) count.complete(found);
                    else count.completeExceptionally(failure.getCause());
                }));
        try {
            return asFixnum(context, Waits.await(context, count, "H2O::Cache.purge"));
        } catch (StoreFailure e) {
            throw RubyErrors.of(context, "H2O::Store::Unavailable", String.valueOf(e.getMessage()));
        }
    }
}
