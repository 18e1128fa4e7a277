package d2o.ruby.spec;

import static java.util.Objects.requireNonNull;

import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.core.attachment.ProxyOverride;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.loop.Loop;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.RubyStrings;
import d2o.ruby.rack.HttpRequests;
import d2o.ruby.rack.PendingRequest;
import d2o.ruby.rack.RackBridge;
import d2o.ruby.rack.RackCall;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jruby.RubyClass;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Create;
import org.jruby.runtime.ObjectAllocator;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** {@code H2O::Native::SpecRequest}: an {@code http_request} that Rack apps, or a whole config, answer in memory. */
@SuppressWarnings("serial")
public final class SpecRequest extends RubyObject {
    private static final String TIMEOUT = "d2o.timeout";

    private final Loop loop;
    private final PendingRequest call;

    /** Confined to the loop. */
    private @Nullable SpecTransport transport;

    private SpecRequest(
            ThreadContext context,
            IRubyObject type,
            IRubyObject url,
            IRubyObject options,
            BiFunction<Request, Consumer<Response>, SpecTransport> transports) {
        super(context.runtime, (RubyClass) type);
        this.loop = Waits.loop(context);
        this.call = HttpRequests.start(
                context,
                new IRubyObject[] {url, options},
                (_, _, _) -> (_, request, listener) -> send(transports.apply(request, listener::onResponse)));
    }

    /** @param timeout how long a handler may compute */
    public static void define(ThreadContext context, Duration timeout) {
        RubyClass type = context.runtime
                .getClassFromPath("H2O::Native")
                .defineClassUnder(
                        context, "SpecRequest", context.runtime.getObject(), ObjectAllocator.NOT_ALLOCATABLE_ALLOCATOR)
                .defineMethods(context, SpecRequest.class);
        type.setInternalVariable(TIMEOUT, timeout);
    }

    /** {@code start(app, next_app, reprocess_app, mount, client_address, url, options)} */
    @JRubyMethod(meta = true, required = 7)
    public static IRubyObject start(ThreadContext context, IRubyObject type, IRubyObject[] args) {
        Loop loop = Waits.loop(context);
        var handlers = new SpecServer.Handlers(
                handlerOf(context, args[0]), handlerOf(context, args[1]), handlerOf(context, args[2]));
        String mount = RubyStrings.octets(args[3]);
        String client = RubyStrings.octets(args[4]);
        return new SpecRequest(
                context,
                type,
                args[5],
                args[6],
                (request, receiver) -> new SpecServer(loop, handlers, mount, client, request, receiver));
    }

    /** {@code through(config, client_address, url, options)} */
    @JRubyMethod(meta = true, required = 4)
    public static IRubyObject through(ThreadContext context, IRubyObject type, IRubyObject[] args) {
        Loop loop = Waits.loop(context);
        LoadedConfig config = ((SpecConfig) args[0]).config;
        String client = RubyStrings.octets(args[1]);
        return new SpecRequest(
                context,
                type,
                args[2],
                args[3],
                (request, receiver) -> config.transport(loop, client, request, receiver));
    }

    static Handler handlerOf(ThreadContext context, IRubyObject app) {
        Duration timeout = (Duration)
                context.runtime.getClassFromPath("H2O::Native::SpecRequest").getInternalVariable(TIMEOUT);
        return new RackCall.App(FiberPool.of(context), RackBridge.of(context), app, timeout)::serve;
    }

    /** What {@code http_request} would have returned. */
    @JRubyMethod
    public IRubyObject call(ThreadContext context) {
        return call;
    }

    @JRubyMethod
    public IRubyObject errors(ThreadContext context) {
        List<String> errors =
                ask(context, each -> List.copyOf(each.exchange().outcome().errors()));
        return array(context, errors, error -> Create.newString(context, error));
    }

    @JRubyMethod(name = "early_hints")
    public IRubyObject earlyHints(ThreadContext context) {
        return array(context, ask(context, SpecTransport::hints), hints -> toHash(context, hints));
    }

    @JRubyMethod
    public IRubyObject variables(ThreadContext context) {
        Headers variables = new Headers();
        ask(context, each -> List.copyOf(each.exchange().variables().entrySet()))
                .forEach(variable -> variables.add(variable.getKey(), variable.getValue()));
        return toHash(context, variables);
    }

    @JRubyMethod(name = "proxy_url")
    public IRubyObject proxyUrl(ThreadContext context) {
        var backend = ask(context, each -> override(each.exchange())).backend();
        return backend == null ? context.nil : RubyStrings.text(context.runtime, backend.toString());
    }

    @JRubyMethod(name = "proxy_headers")
    public IRubyObject proxyHeaders(ThreadContext context) {
        return toHash(context, ask(context, each -> override(each.exchange())).headers());
    }

    private Fetcher.Call send(SpecTransport started) {
        transport = started;
        loop.execute(started::start);
        return started::cancel;
    }

    private <T> T ask(ThreadContext context, Function<SpecTransport, T> question) {
        CompletableFuture<T> answer = new CompletableFuture<>();
        Waits.post(context, loop, () -> answer.complete(question.apply(requireNonNull(transport))));
        return Waits.await(context, answer, "the outcome of a request");
    }

    private static ProxyOverride override(Exchange exchange) {
        ProxyOverride override = exchange.attachment(ProxyOverride.class);
        return override == null ? new ProxyOverride(null, new Headers()) : override;
    }

    private static IRubyObject toHash(ThreadContext context, Headers fields) {
        var hash = Create.newHash(context);
        fields.forEach((name, _) -> hash.op_aset(
                context,
                RubyStrings.text(context.runtime, name),
                RubyStrings.text(context.runtime, String.join("\n", fields.getAll(name)))));
        return hash;
    }

    private static <T> IRubyObject array(ThreadContext context, List<T> items, Function<T, IRubyObject> convert) {
        return Create.newArray(context, items.stream().map(convert).toList());
    }
}
