package d2o.core;

import d2o.http.Authority;
import d2o.http.Request;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Chooses among the hosts that one listening address serves. */
public final class Router {
    private final Site site;
    private final List<Host> candidates;
    private final List<Host> everywhere;
    private final Host fallback;
    private final boolean onlyOne;
    private final Handler front;

    public Router(Site site, List<Host> candidates) {
        this(site, candidates, site.hosts());
    }

    /** @param everywhere the hosts of all addresses, as an internal redirect from this one finds them */
    public Router(Site site, List<Host> candidates, List<Host> everywhere) {
        this.site = site;
        this.candidates = List.copyOf(candidates);
        this.everywhere = List.copyOf(everywhere);
        this.fallback = candidates.stream()
                .filter(host -> !host.settings().get(CoreSettings.STRICT_MATCH))
                .findFirst()
                .orElse(site.unmatched());
        this.onlyOne = candidates.equals(List.of(fallback));
        this.front = site.settings().get(CoreSettings.FRONT_HANDLER);
    }

    public Site site() {
        return site;
    }

    Handler front() {
        return front;
    }

    /** The host for a client's request. */
    public Host hostFor(Request request) {
        if (onlyOne) return fallback;
        Host host = find(candidates, request);
        return host == null ? fallback : host;
    }

    /** The host that an internal redirect names, whichever address it listens on; null if it is not ours. */
    @Nullable
    Host configuredHost(Request request) {
        Host host = find(candidates, request);
        return host == null ? find(everywhere, request) : host;
    }

    /** An exact name beats a wildcard, and a longer wildcard beats a shorter one. */
    private static @Nullable Host find(List<Host> hosts, Request request) {
        Authority sent = Authority.parse(request.authority());
        if (sent == null) return null;
        Authority requested = sent.withoutFinalDot();
        Host best = null;
        for (Host host : hosts) {
            if (!host.matches(requested, request.scheme())) continue;
            if (!host.isWildcard()) return host;
            if (best == null || host.name().host().length() > best.name().host().length()) best = host;
        }
        return best;
    }
}
