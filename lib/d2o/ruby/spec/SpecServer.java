package d2o.ruby.spec;

import d2o.core.CoreSettings;
import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.core.Host;
import d2o.core.Route;
import d2o.core.Router;
import d2o.core.Site;
import d2o.core.Subrequest;
import d2o.core.service.Services;
import d2o.core.settings.Setting;
import d2o.core.settings.Settings;
import d2o.http.Authority;
import d2o.http.Body;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import d2o.loop.Loop;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A server in memory for one request to a Rack app. The request runs as a subrequest of an exchange that never starts, so
 * this transport gets only its hints. Confined to the loop.
 */
public final class SpecServer extends SpecTransport {
    /** What answers the handler itself, {@code H2O.next} and {@code H2O.reprocess}. */
    public record Handlers(Handler app, Handler next, Handler reprocess) {}

    static final String OUTGOING_URL = "SPEC_OUTGOING_URL";

    private static final int DECLINED = 399;
    private static final Setting<Boolean> IN_SPEC = Setting.withDefault(false);

    private final Handlers handlers;
    private final Subrequest subrequest;

    /** Takes ownership of the request's body. {@code receiver} owns the response. */
    public SpecServer(
            Loop loop, Handlers handlers, String mount, String client, Request request, Consumer<Response> receiver) {
        super(client, Authority.defaultPort(request.scheme()));
        this.handlers = handlers;
        Exchange parent = new Exchange(loop, router(mount, request), this, request.withBody(Body.EMPTY));
        this.subrequest = new Subrequest(parent, connection(), Map.of(), request, receiver);
    }

    /**
     * Stands in for the client when Java fetches on behalf of a spec's request: {@code stubs.rb} passes the subrequest
     * to {@code http_request}. Null outside a spec.
     */
    public static @Nullable Fetcher stubFor(Exchange parent, Url url) {
        if (!parent.site().settings().get(IN_SPEC)) return null;
        return Subrequest.fetcher(
                parent, parent.connection(), Map.of(OUTGOING_URL, url.toString()), Subrequest::reprocess);
    }

    @Override
    public void start() {
        subrequest.next();
    }

    @Override
    public void cancel() {
        subrequest.cancel();
    }

    @Override
    public Exchange exchange() {
        return subrequest.exchange();
    }

    @Override
    public void send(Response response) {
        throw new AssertionError("the parent exchange never starts");
    }

    private Router router(String mount, Request request) {
        Settings settings = Settings.DEFAULTS
                .with(IN_SPEC, true)
                .with(CoreSettings.EMIT_REQUEST_ERRORS, false)
                .with(CoreSettings.SEND_INFORMATIONAL, CoreSettings.Informational.ALL)
                .with(CoreSettings.REMOTE_HANDLER, handlers.reprocess());
        Route mounted = new Route(mount, settings, List.of(this::enter, this::fallThrough), List.of());
        Route elsewhere = new Route("/", settings, List.of(this::enterElsewhere), List.of());
        Authority name = Authority.parse(request.authority());
        Host host = new Host(name == null ? new Authority("default", -1) : name, settings, List.of(mounted), elsewhere);
        return new Router(new Site(settings, List.of(host), host, new Services()), List.of(host));
    }

    /** A fragment is answered by the last handler, so that it passes the cache as it would in a server. */
    private void enter(Exchange exchange) {
        if (exchange.routing().isFragment()) exchange.next();
        else (exchange.routing().isDelegated() ? handlers.reprocess() : handlers.app()).handle(exchange);
    }

    private void enterElsewhere(Exchange exchange) {
        if (exchange.routing().isDelegated() || exchange.routing().isFragment())
            handlers.reprocess().handle(exchange);
        else exchange.next();
    }

    private void fallThrough(Exchange exchange) {
        if (exchange.equals(exchange())) exchange.respond(Response.empty(DECLINED));
        else if (exchange.routing().isFragment()) handlers.reprocess().handle(exchange);
        else if (exchange.routing().isDelegated()) exchange.next();
        else handlers.next().handle(exchange);
    }
}
