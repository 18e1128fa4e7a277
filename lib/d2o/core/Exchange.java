package d2o.core;

import d2o.body.Spool;
import d2o.core.Timeline.Step;
import d2o.core.attachment.Attachments;
import d2o.core.attachment.ProxyOverride;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.UniqueIds;
import d2o.http.Url;
import d2o.loop.Loop;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One request on its way to a response, confined to its event loop. It ends exactly once, in {@link #end}, perhaps
 * before a handler has answered. Every method stays safe to call after that.
 */
public final class Exchange {
    private final Loop loop;
    private final Transport transport;
    private final Request original;
    private final Routing routing;
    private final RequestMemory memory;
    private final Outcome outcome = new Outcome();
    private final Timeline timeline = new Timeline();
    private final Lifetime lifetime = new Lifetime(this);

    /** The client's exchange: this one, unless it is a subrequest. */
    private final Exchange root;

    private Request request;
    private @Nullable String uniqueId;
    private Headers clientHeaders;
    private @Nullable Map<String, String> variables;
    private Attachments attachments = Attachments.NONE;
    private @Nullable CarriedHeaders carriedHeaders;

    /** Takes ownership of the request's body. Nothing happens before {@link #start}. */
    public Exchange(Loop loop, Router router, Transport transport, Request request) {
        this.loop = loop;
        this.root = this;
        this.transport = transport;
        this.original = request;
        this.clientHeaders = request.headers();
        this.routing = new Routing(router, request);
        this.memory = new RequestMemory();
        this.request = request.authority().isEmpty()
                ? request.withAuthority(routing.host().name().toString())
                : request;
        OpenExchanges.ofThisLoop().add(lifetime);
    }

    /** A subrequest, which starts out at the same place in the chain as its parent. */
    Exchange(Exchange parent, Transport transport, Map<String, String> variables, Request request) {
        this.loop = parent.loop;
        this.root = parent.root;
        this.transport = transport;
        this.original = request;
        this.request = request;
        this.clientHeaders = parent.clientHeaders;
        this.routing = new Routing(parent.routing, parent.request, request);
        this.memory = parent.memory.forSubrequest();
        this.variables = new LinkedHashMap<>(variables);
        this.attachments = parent.attachments;
    }

    // For transports.

    /** Runs the first handler. */
    public void start() {
        long now = timeline.at(Step.REQUEST_HEADERS).orElseGet(System::nanoTime);
        if (timeline.at(Step.REQUEST_BEGIN).isEmpty()) timeline.mark(Step.REQUEST_BEGIN, now);
        timeline.mark(Step.REQUEST_HEADERS, now);
        if (!request.hasBody()) timeline.mark(Step.REQUEST_END, now);
        request = ForwardedHeaders.screened(this);
        clientHeaders = request.headers();
        enterRoute();
        List<ExchangeObserver> observers = route().settings().get(CoreSettings.OBSERVERS);
        for (int i = 0; i < observers.size(); i++) observers.get(i).started(this);
        routing.router().front().handle(this);
    }

    /** Releases and logs. {@code cause} is null if the whole response was written. Later calls do nothing. */
    public void end(@Nullable Throwable cause) {
        assert loop.isCurrent();
        if (isEnded()) return;
        memory.close();
        lifetime.markEnded();
        outcome.ended(cause);
        List<ExchangeObserver> observers =
                isSubrequest() ? List.of() : route().settings().get(CoreSettings.OBSERVERS);
        if (!observers.isEmpty()) timeline.markEndWhenAsked(); // Nobody else is left to ask.
        if (cause != null) logFailure(Failure.of(cause));
        lifetime.runEndHooks();
        for (ExchangeObserver observer : observers) lifetime.runGuarded(() -> observer.ended(this));
    }

    void closeRequestBodies() {
        request.body().close(outcome.endCause());
        original.body().close(outcome.endCause());
    }

    // The four ways in which a handler finishes.

    /** Takes ownership of {@code response}, and passes it through the filters to the client. */
    public void respond(Response response) {
        assert loop.isCurrent();
        if (carriedHeaders != null) carriedHeaders.applyTo(response.headers());
        outcome.produced(response);
        response.body().reportTo(memory);
        filter(0, response);
    }

    /** Answers with a built-in error. */
    public void fail(Failure failure) {
        if (isEnded()) return;
        logFailure(failure);
        respond(error(failure.status(), failure.summary()));
    }

    /** Counts and makes a built-in error, for a handler that must add a header before it responds with it. */
    public Response error(int status, String summary) {
        loop.platform().counters().named("status-errors." + status).increment();
        if (carriedHeaders != null) carriedHeaders.prepareForError();
        return Response.text(status, summary);
    }

    /** Declines: the path's next handler runs, or else the answer is 404. */
    public void next() {
        assert loop.isCurrent();
        if (isEnded()) return;
        if (!routing.hasNextHandler()) {
            routing.noteThatAllDeclined();
            fail(Failure.notFound());
            return;
        }
        try {
            routing.takeNextHandler().handle(this);
        } catch (RuntimeException e) {
            fail(Failure.of(e));
        }
    }

    /**
     * An internal redirect: starts over at host and path matching. A host that is not ours is fetched as a proxy would.
     * Takes ownership of the new request's body.
     */
    public void reprocess(Request redirected) {
        Body former = request.body();
        if (!former.equals(redirected.body())) onEnd(() -> former.close(outcome.endCause()));
        if (isEnded()) {
            redirected.body().close(outcome.endCause());
            return;
        }
        boolean allowed = routing.redirect(request, redirected);
        request = redirected;
        if (!allowed) {
            fail(Failure.server(502, "too many internal delegations", "too many internal delegations"));
            return;
        }

        attachments = attachments.without(ProxyOverride.class); // It was meant for the former path's proxy.

        enterRoute();
        next();
    }

    /** Starts a subrequest at host and path matching. */
    void startOver(@Nullable Handler fragmentCache) {
        routing.setFragmentCache(fragmentCache);
        if (!routing.countReprocess()) {
            fail(Failure.server(502, "too many internal reprocesses", "too many internal reprocesses"));
            return;
        }

        reprocess(request);
    }

    // Before the response.

    /** Sends a 1xx response, if the config and the client allow it. */
    public void inform(int status, Headers headers) {
        if (isEnded() || outcome.response() != null || !ResponseRules.allowsInformational(site().settings(), original))
            return;
        for (Filter filter : routing.filters()) filter.filterInformational(this, headers);
        transport.inform(status, headers);
    }

    /** Adds headers to the eventual response, whatever makes it. */
    public void carry(Headers headers) {
        if (headers.isEmpty()) return;
        if (carriedHeaders == null) carriedHeaders = new CarriedHeaders();
        carriedHeaders.add(headers);
    }

    /** A copy of a response's headers with what scripts and the config would add to them on the way out. */
    public Headers previewHeaders(int status, Headers headers) {
        Headers preview = headers.copy();
        if (carriedHeaders != null) carriedHeaders.applyTo(preview);
        for (Filter filter : routing.filters()) filter.editHeaders(status, preview);
        return preview;
    }

    /** Gives the handlers that follow other request headers. The host and the path that were matched stay. */
    public void replaceHead(String authority, Headers headers) {
        request = request.withAuthority(authority).withHeaders(headers);
    }

    /** Lets the request's body be read many times: the next handler still gets it whole. */
    public Spool keepBody() {
        Spool spool = Spool.behind(request.body());
        if (spool != null) return spool;
        Spool created = new Spool(loop, CoreSettings.spooling(site().settings()), request.body(), memory);
        lifetime.onRelease(() -> created.close(outcome.endCause()));
        request = request.withBody(created.from(0));
        return created;
    }

    /** Runs {@code hook} when the exchange ends, or now if it has. This is how work in progress is cancelled. */
    public void onEnd(Runnable hook) {
        lifetime.onEnd(hook);
    }

    /** Writes an error-log entry that names this request. */
    public void logError(String message) {
        outcome.addError(message);
        if (!route().settings().get(CoreSettings.EMIT_REQUEST_ERRORS)) return;
        String path = request.target().rawPath();
        String where = request.authority() + (path.length() > 200 ? path.substring(0, 200) + "..." : path);
        int firstLineEnd = (message + "\n").indexOf('\n');
        String marked = new StringBuilder(message)
                .insert(firstLineEnd, " [" + uniqueId() + "]")
                .toString();
        loop.platform().errorLog().log("in request " + Octets.toText(where) + ": " + marked);
    }

    // The request.

    /** Names the client's request in logs and to backends. It is made when first asked for; subrequests share it. */
    public String uniqueId() {
        if (root.uniqueId == null) root.uniqueId = UniqueIds.next();
        return root.uniqueId;
    }

    /** Takes over the id that a proxy in front has given, unless ours is in use already. */
    public void proposeUniqueId(String id) {
        if (root.uniqueId == null) root.uniqueId = id;
    }

    public Loop loop() {
        return loop;
    }

    public Site site() {
        return routing.router().site();
    }

    public Transport transport() {
        return transport;
    }

    public Connection connection() {
        return transport.connection();
    }

    /** The request as it is now, after any internal redirect. A handler borrows its body. */
    public Request request() {
        return request;
    }

    /** The request as the client sent it. */
    public Request originalRequest() {
        return original;
    }

    /** The client's headers as the first handler found them, also in a subrequest. Do not modify them. */
    public Headers clientHeaders() {
        return clientHeaders;
    }

    /** From now on this header counts as a script's, even though the client sent the same. */
    public void forgetClientHeader(String name) {
        clientHeaders = clientHeaders.copy().remove(name);
    }

    /** The current request's URL: the base for relative references. */
    public Url url() {
        return host().urlOf(request);
    }

    public Host host() {
        return routing.host();
    }

    public Route route() {
        return routing.route();
    }

    public Routing routing() {
        return routing;
    }

    public RequestMemory memory() {
        return memory;
    }

    /** The normalised path after the route's key: empty, or starting with a slash. */
    public String pathBelowMount() {
        return route().pathBelowMount(request.target());
    }

    /** Request variables such as {@code REMOTE_USER}, as octets. Do not modify the map. */
    public Map<String, String> variables() {
        return variables == null ? Map.of() : variables;
    }

    public void setVariable(String name, String value) {
        if (variables == null) variables = new LinkedHashMap<>();
        variables.put(name, value);
    }

    public void removeVariable(String name) {
        if (variables != null) variables.remove(name);
    }

    /** Leaves a note, keyed by its class, for a later handler, filter or observer. Subrequests inherit it. */
    public void attach(Object note) {
        attachments = attachments.with(note);
    }

    public <T> @Nullable T attachment(Class<T> type) {
        return attachments.get(type);
    }

    // The outcome.

    public Outcome outcome() {
        return outcome;
    }

    public Lifetime lifetime() {
        return lifetime;
    }

    public Timeline timeline() {
        return timeline;
    }

    /** The time of day at which the request began. */
    public Instant began() {
        return loop.clock().at(timeline.at(Step.REQUEST_BEGIN).orElseGet(System::nanoTime));
    }

    public boolean isEnded() {
        return lifetime.hasEnded();
    }

    public boolean isSubrequest() {
        return !equals(root);
    }

    private void filter(int index, Response response) {
        List<Filter> filters = routing.filters();
        if (isEnded() || outcome.response() != null) {
            response.body().close(outcome.endCause());
        } else if (index < filters.size()) {
            Consumer<Response> rest = filtered -> filter(index + 1, filtered);
            try {
                filters.get(index).filter(this, response, rest);
            } catch (RuntimeException e) {
                response.body().close(e);
                routing.dropFilters();
                fail(Failure.of(e));
            }
        } else {
            long now = System.nanoTime();
            timeline.mark(Step.RESPONSE_BEGIN, now);
            Response complete = isSubrequest() ? response : ResponseRules.complete(this, response, now);
            outcome.sent(complete);
            transport.send(complete);
        }
    }

    private void enterRoute() {
        List<Filter> filters = routing.filters();
        Map<String, String> configured = route().settings().get(CoreSettings.VARIABLES);
        if (!configured.isEmpty()) configured.forEach(this::setVariable);
        for (int i = 0; i < filters.size(); i++) filters.get(i).prepare(this);
    }

    private void logFailure(Failure failure) {
        if (failure.side() != Failure.Side.CLIENT) logError(failure.detail());
    }
}
