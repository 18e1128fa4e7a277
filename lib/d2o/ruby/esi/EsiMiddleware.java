package d2o.ruby.esi;

import static java.util.Objects.requireNonNull;
import static org.jruby.api.Access.getModule;
import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.asSymbol;
import static org.jruby.api.Convert.toInt;

import d2o.cache.HttpCache;
import d2o.cache.policy.Sharing;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.core.trace.CurrentSpan;
import d2o.handler.esi.ClientConditions;
import d2o.handler.esi.Esi;
import d2o.handler.esi.EsiOptions;
import d2o.handler.esi.EsiRequests;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.ruby.cache.CacheLibrary;
import d2o.ruby.interop.RubyStrings;
import d2o.ruby.rack.AppRequest;
import d2o.ruby.rack.RackBridge;
import d2o.ruby.rack.RackHeaders;
import d2o.ruby.rack.RackResponse;
import d2o.ruby.spec.SpecServer;
import d2o.ruby.upstream.UpstreamLibrary;
import d2o.upstream.Upstreams;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jruby.Ruby;
import org.jruby.RubyArray;
import org.jruby.RubyClass;
import org.jruby.RubyHash;
import org.jruby.RubyModule;
import org.jruby.RubyNumeric;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Create;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.Visibility;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** {@code H2O::Native::ESI}, the base class of {@code ESI}: {@link Esi} as Rack middleware. */
@SuppressWarnings("serial")
public final class EsiMiddleware extends RubyObject {
    private static final String NAME = "ESI";

    /** @param wrapsNext whether the app is {@code H2O.next}, whose responses need not come to Ruby */
    private record Setup(Esi esi, IRubyObject app, boolean wrapsNext) {}

    /** A response of the app. */
    private record Reply(RubyArray<?> triple, int status, Headers headers) {
        IRubyObject body() {
            return triple.eltOk(2);
        }
    }

    private @Nullable Setup setup;

    private EsiMiddleware(RubyClass type) {
        super(type.getRuntime(), type);
    }

    /** Called by {@code esi.rb}. */
    public static void load(Ruby runtime) {
        ThreadContext context = runtime.getCurrentContext();
        runtime.getClassFromPath("H2O::Native")
                .defineClassUnder(context, NAME, context.runtime.getObject(), (_, type) -> new EsiMiddleware(type))
                .defineMethods(context, EsiMiddleware.class);
    }

    /** The handler that does without Ruby what {@code app} would do, if that is a plain {@code ESI.new(H2O.next)}. */
    public static @Nullable Handler asHandler(ThreadContext context, IRubyObject app) {
        if (!(app instanceof EsiMiddleware middleware) || middleware.setup == null) return null;
        RubyModule owner = app.getMetaClass().searchMethod("call").getImplementationClass();
        boolean isOverridden =
                !context.runtime.getClassFromPath("H2O::Native::" + NAME).equals(owner);
        return middleware.setup.wrapsNext() && !isOverridden ? middleware.setup.esi() : null;
    }

    /** {@code esi.rb} has checked the options, and filled in their defaults. */
    @JRubyMethod(visibility = Visibility.PRIVATE)
    public IRubyObject initialize(ThreadContext context, IRubyObject app, IRubyObject options) {
        RackBridge bridge = RackBridge.of(context);
        HttpCache cache = CacheLibrary.cacheOf(context);
        Upstreams upstreams = UpstreamLibrary.upstreamsOf(context);
        Esi.Network network = (page, url) -> {
            Fetcher stub = SpecServer.stubFor(page, url);
            Fetcher direct = stub == null ? upstreams.fetcher(url, bridge.clientOptions) : stub;
            return cache.around(url, CurrentSpan.around(page, direct, url), Sharing.EXPLICIT, false);
        };
        Esi esi = new Esi(options(context, options.convertToHash()), cache.fragmentHandler(), network);
        IRubyObject next = getModule(context, "H2O").callMethod(context, "next");
        setup = new Setup(esi, app, next.equals(app));
        return this;
    }

    @JRubyMethod
    public IRubyObject call(ThreadContext context, IRubyObject env) {
        Setup own = requireNonNull(setup);
        if (env.convertToHash().fastARef(Create.newString(context, Esi.FRAGMENT)) != null) {
            return own.app().callMethod(context, "call", env);
        }
        AppRequest page = new AppRequest(context, env, !own.wrapsNext());
        if (!own.wrapsNext()) return callApp(context, own, page, env);
        Fetcher fetcher = own.esi().around(page.call.exchange(), page.connection, page.fetcher());
        return page.start(fetcher, page.body(), NAME).join(context);
    }

    /** The app runs on this Fiber with all that env holds, and what is no template goes back as the app made it. */
    private static IRubyObject callApp(ThreadContext context, Setup own, AppRequest page, IRubyObject env) {
        Request asked = EsiRequests.forTemplate(page.request);
        Reply reply = reply(context, own.app().callMethod(context, "call", templateEnv(context, env, asked)));
        if (asked.isHead() && own.esi().isTemplate(reply.status(), reply.headers())) {
            // The headers of a page depend on its content.
            discard(context, reply);
            reply = reply(
                    context, own.app().callMethod(context, "call", templateEnv(context, env, asked.withMethod("GET"))));
        }
        if (own.esi().isTemplate(reply.status(), reply.headers())) {
            reply = reply(context, assemble(context, own.esi(), page, reply));
        }
        ClientConditions conditions = ClientConditions.evaluate(page.request, reply.status(), reply.headers());
        if (conditions != ClientConditions.SEND) discard(context, reply);
        return switch (conditions) {
            case SEND -> reply.triple();
            case NOT_MODIFIED ->
                Create.newArray(
                        context, asFixnum(context, 304), reply.triple().eltOk(1), Create.newEmptyArray(context));
            case ASK_AGAIN -> own.app().callMethod(context, "call", env);
        };
    }

    private static IRubyObject assemble(ThreadContext context, Esi esi, AppRequest page, Reply template) {
        RackBody body = new RackBody(context, page.call, template.triple().eltOk(1), template.body());
        Fetcher fetcher = (loop, request, listener) -> {
            Fetcher.Call[] assembly = {Fetcher.Call.DONE};
            Fetcher.Call reading = body.fetcher().fetch(loop, request, new Fetcher.ForwardingListener(listener) {
                @Override
                public void onResponse(Response content) {
                    Response response = new Response(template.status(), template.headers(), content.body());
                    if (content.status() != 200) listener.onResponse(content);
                    else
                        assembly[0] = esi.assemble(
                                page.call.exchange(), page.connection, request, response, listener::onResponse);
                }
            });
            return () -> {
                reading.cancel();
                assembly[0].cancel();
            };
        };
        try {
            return page.start(fetcher, () -> Body.EMPTY, NAME).join(context);
        } finally {
            body.close(context);
        }
    }

    private static RubyHash templateEnv(ThreadContext context, IRubyObject env, Request asked) {
        RubyHash copy = env.callMethod(context, "dup").convertToHash();
        copy.op_aset(context, Create.newString(context, "REQUEST_METHOD"), Create.newString(context, asked.method()));
        for (String name : EsiRequests.EDITED_FOR_TEMPLATE) {
            IRubyObject key = Create.newString(
                    context, "HTTP_" + name.toUpperCase(Locale.ROOT).replace('-', '_'));
            String value = asked.headers().get(name);
            if (value == null) copy.fastDelete(key);
            else copy.op_aset(context, key, RubyStrings.text(context.runtime, value));
        }
        return copy;
    }

    private static Reply reply(ThreadContext context, IRubyObject result) {
        RubyArray<?> triple = RackResponse.triple(context, result);
        int status = toInt(context, triple.eltOk(0).callMethod(context, "to_i"));
        return new Reply(triple, status, RackHeaders.read(context, triple.eltOk(1)));
    }

    private static void discard(ThreadContext context, Reply reply) {
        if (reply.body().respondsTo("close")) reply.body().callMethod(context, "close");
    }

    private static EsiOptions options(ThreadContext context, RubyHash given) {
        Function<String, IRubyObject> option = name -> given.op_aref(context, asSymbol(context, name));
        Function<String, Double> number = name -> ((RubyNumeric) option.apply(name)).asDouble(context);
        return new EsiOptions(
                names(option.apply("types")),
                option.apply("require_control").isTrue(),
                option.apply("cookies").isTrue(),
                names(option.apply("hosts")),
                names(option.apply("credentials")),
                Duration.ofNanos(Math.round(Math.min(number.apply("timeout"), 1e9) * 1e9)),
                number.apply("max_depth").longValue(),
                number.apply("max_includes").longValue(),
                number.apply("max_fragment_bytes").longValue(),
                number.apply("max_page_bytes").longValue());
    }

    private static List<String> names(IRubyObject array) {
        return Arrays.stream(array.convertToArray().toJavaArrayMaybeUnsafe())
                .map(name -> RubyStrings.octets(name).toLowerCase(Locale.ROOT))
                .toList();
    }
}
