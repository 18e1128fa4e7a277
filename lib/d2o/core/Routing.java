package d2o.core;

import d2o.http.Authority;
import d2o.http.Request;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where an exchange stands: its host and route, its place among their handlers, and its internal redirects. */
public final class Routing {
    private final Router router;
    private final Host firstHost;
    private final Route firstRoute;
    private Host host;
    private Route route;
    private List<Filter> filters;
    private int nextHandler;
    private int delegationsLeft;
    private int reprocessesLeft;
    private boolean delegated;
    private boolean allDeclined;
    private boolean leavesFiltersToParent;

    /** Whether the request names a host that is not ours. */
    private boolean remote;

    /** For a fragment of a page: the handler that goes before the last one of its route. */
    private @Nullable Handler fragmentCache;

    private boolean passedFragmentCache;

    Routing(Router router, Request request) {
        this.router = router;
        this.host = router.hostFor(request);
        this.route = host.route(request.target().path());
        this.firstHost = host;
        this.firstRoute = route;
        this.filters = route.filters();
        this.delegationsLeft = router.site().settings().get(CoreSettings.MAX_DELEGATIONS);
        this.reprocessesLeft = router.site().settings().get(CoreSettings.MAX_REPROCESSES);
    }

    /** For a subrequest, which starts out at the same place as its parent and leaves the filters to it. */
    Routing(Routing parent, Request parentRequest, Request request) {
        this.router = parent.router;
        this.host = parent.host;
        this.route = parent.route;
        this.firstHost = host;
        this.firstRoute = route;
        this.filters = List.of();
        this.leavesFiltersToParent = true;
        this.nextHandler = parent.nextHandler;
        this.delegationsLeft = parent.delegationsLeft;
        this.reprocessesLeft = parent.reprocessesLeft;
        this.fragmentCache = parent.fragmentCache;
        this.passedFragmentCache = parent.passedFragmentCache;
        this.remote = !parent.staysOnHost(parentRequest, request);
    }

    /** Whether there has been an internal redirect. */
    public boolean isDelegated() {
        return delegated;
    }

    /** Whether the response goes into a page, and not to a client. */
    public boolean isFragment() {
        return fragmentCache != null;
    }

    /** Whether a redirect with this status is followed inside the server. */
    public boolean follows(int status) {
        return delegated && status >= 301 && status <= 308 && status != 304;
    }

    /** The host that the client asked for, before any internal redirect. */
    public Host firstHost() {
        return firstHost;
    }

    /** The key under {@code paths} that its request matched; empty if none did. */
    @SuppressWarnings("ReferenceEquality")
    public String firstPathKey() {
        return firstRoute == firstHost.unmatched() ? "" : firstRoute.key();
    }

    /** The directive of the handler that has the request, or that answered it; empty if all have declined. */
    public String handlerName() {
        return nextHandler == 0 || allDeclined ? "" : route.directives().get(nextHandler - 1);
    }

    public int delegationsLeft() {
        return delegationsLeft;
    }

    public int reprocessesLeft() {
        return reprocessesLeft;
    }

    /** Lowers what is left of {@code max-delegations}; it never raises it. */
    public void limitDelegations(int left) {
        delegationsLeft = Math.min(delegationsLeft, left);
    }

    Router router() {
        return router;
    }

    Host host() {
        return host;
    }

    Route route() {
        return route;
    }

    List<Filter> filters() {
        return filters;
    }

    /** For a handler with filters of its own. Returns false in a subrequest that leaves the filters to its parent. */
    public boolean replaceFilters(List<Filter> own) {
        if (leavesFiltersToParent) return false;
        filters = own;
        return true;
    }

    void dropFilters() {
        filters = List.of();
    }

    void setFragmentCache(@Nullable Handler cache) {
        fragmentCache = cache;
    }

    boolean hasNextHandler() {
        return nextHandler < route.handlers().size();
    }

    void noteThatAllDeclined() {
        allDeclined = true;
    }

    Handler takeNextHandler() {
        if (fragmentCache != null
                && !passedFragmentCache
                && nextHandler == route.handlers().size() - 1) {
            passedFragmentCache = true;
            return fragmentCache;
        }
        return route.handlers().get(nextHandler++);
    }

    /** Starts over at host and path matching. False if {@code max-delegations} is spent. */
    boolean redirect(Request from, Request to) {
        if (delegationsLeft == 0) return false;
        delegationsLeft--;
        delegated = true;
        Host next = staysOnHost(from, to) ? host : router.configuredHost(to);
        remote = next == null;
        if (next == null) {
            Handler proxy = router.site().settings().get(CoreSettings.REMOTE_HANDLER);
            route = new Route("/", route.settings(), List.of(proxy), filters);
        } else {
            host = next;
            route = next.route(to.target().path());
        }
        filters = route.filters();
        leavesFiltersToParent = false;
        nextHandler = 0;
        allDeclined = false;
        passedFragmentCache = false;
        return true;
    }

    /** False if {@code max-reprocesses} is spent. When both budgets are, the delegations get the blame. */
    boolean countReprocess() {
        if (reprocessesLeft == 0) return delegationsLeft == 0;
        reprocessesLeft--;
        return true;
    }

    private boolean staysOnHost(Request from, Request to) {
        if (remote) return false;
        return from.authority().equals(to.authority())
                || host.urlOf(from).authority().equals(Authority.parse(to.authority()));
    }
}
