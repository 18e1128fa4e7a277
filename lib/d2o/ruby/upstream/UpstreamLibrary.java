package d2o.ruby.upstream;

import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.asSymbol;
import static org.jruby.api.Convert.toInt;
import static org.jruby.api.Error.argumentError;

import d2o.http.Url;
import d2o.ruby.interop.NativeModules;
import d2o.ruby.interop.PerRuntime;
import d2o.ruby.interop.RubyStrings;
import d2o.upstream.Backend;
import d2o.upstream.BackendSpec;
import d2o.upstream.Upstream;
import d2o.upstream.UpstreamUrls;
import d2o.upstream.Upstreams;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.jruby.Ruby;
import org.jruby.RubyArray;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Create;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** The Java half of {@code ruby/d2o/upstream.rb}, which loads it and checks the options. */
public final class UpstreamLibrary {
    private static final PerRuntime<Upstreams> UPSTREAMS = new PerRuntime<>(Upstreams.class);

    private UpstreamLibrary() {}

    /** Defines nothing yet, as most scripts never look at an upstream. */
    public static void offer(Ruby runtime, Upstreams upstreams) {
        UPSTREAMS.set(runtime, upstreams);
    }

    public static void load(Ruby runtime) {
        ThreadContext context = runtime.getCurrentContext();
        NativeModules.define(runtime, "Upstream", UpstreamLibrary.class)
                .defineConstant(context, "MAX_WEIGHT", asFixnum(context, BackendSpec.MAX_WEIGHT))
                .defineConstant(context, "MAX_BACKENDS", asFixnum(context, BackendSpec.MAX_PER_UPSTREAM));
    }

    public static Upstreams upstreamsOf(ThreadContext context) {
        return UPSTREAMS.get(context);
    }

    /** Reads an http, https or upstream URL. */
    public static Url parseUrl(ThreadContext context, IRubyObject url) {
        return checkingArguments(context, () -> UpstreamUrls.parse(RubyStrings.octets(url)));
    }

    /** Turns an {@code IllegalArgumentException} into an {@code ArgumentError}. */
    public static <T> T checkingArguments(ThreadContext context, Supplier<T> work) {
        try {
            return work.get();
        } catch (IllegalArgumentException e) {
            throw argumentError(context, e.getMessage());
        }
    }

    @JRubyMethod(meta = true)
    public static IRubyObject names(ThreadContext context, IRubyObject self) {
        List<IRubyObject> names = upstreamsOf(context).all().stream()
                .<IRubyObject>map(upstream -> Create.newString(context, upstream.name()))
                .toList();
        return Create.newArray(context, names);
    }

    @JRubyMethod(meta = true)
    public static IRubyObject queued(ThreadContext context, IRubyObject self, IRubyObject name) {
        return asFixnum(context, named(context, name).queuedRequests());
    }

    /** An Array for each backend, with the members of {@code H2O::Upstream::Backend} in their order. */
    @JRubyMethod(meta = true)
    public static IRubyObject backends(ThreadContext context, IRubyObject self, IRubyObject name) {
        return Create.newArray(
                context,
                named(context, name).backends().stream()
                        .map(backend -> describe(context, backend))
                        .toList());
    }

    /** Takes an Array of {@code [url, weight, backup]}. */
    @JRubyMethod(meta = true)
    public static IRubyObject replace(ThreadContext context, IRubyObject self, IRubyObject name, IRubyObject list) {
        List<BackendSpec> specs = Arrays.stream(list.convertToArray().toJavaArrayMaybeUnsafe())
                .map(item -> spec(context, item.convertToArray()))
                .toList();
        named(context, name).replaceBackends(specs);
        return context.nil;
    }

    private static Upstream named(ThreadContext context, IRubyObject name) {
        return checkingArguments(context, () -> upstreamsOf(context).named(name.asJavaString()));
    }

    private static BackendSpec spec(ThreadContext context, RubyArray<?> item) {
        Url url = checkingArguments(context, () -> Url.parse(RubyStrings.octets(item.entry(0))));
        return new BackendSpec(url, toInt(context, item.entry(1)), item.entry(2).isTrue());
    }

    private static IRubyObject describe(ThreadContext context, Backend backend) {
        return Create.newArray(
                context,
                RubyStrings.text(context.runtime, backend.name()),
                asFixnum(context, backend.spec().weight()),
                asBoolean(context, backend.spec().backup()),
                asSymbol(context, backend.state()),
                asFixnum(context, backend.openRequests()),
                asFixnum(context, backend.requests()),
                asFixnum(context, backend.failures()));
    }
}
