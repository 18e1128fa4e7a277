package d2o.core;

import d2o.core.settings.Settings;
import d2o.http.Authority;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Url;
import java.util.Comparator;
import java.util.List;

/**
 * One key under {@code hosts}.
 *
 * @param name may be {@code *} or start with {@code *.}
 * @param unmatched takes what no route does, so that a 404 has the host's logs and filters
 */
public record Host(Authority name, Settings settings, List<Route> routes, Route unmatched) {
    public Host {
        routes = routes.stream()
                .sorted(Comparator.comparingInt(route -> -route.key().length()))
                .toList();
    }

    /** The route with the longest key that matches a normalised path. */
    public Route route(String path) {
        for (int i = 0; i < routes.size(); i++) {
            if (routes.get(i).matches(path)) return routes.get(i);
        }
        return unmatched;
    }

    /** Stands in for this host on a connection that has not shown the client certificate that it demands. */
    public Host misdirected() {
        // The status tells a browser that shares one connection among hosts to open another (RFC 9110, 15.5.20).
        Handler refusal = exchange -> exchange.fail(Failure.client(421, "misdirected request"));
        Route refusing = new Route("/", settings, List.of(refusal), List.of());
        return new Host(name, settings.with(CoreSettings.STRICT_MATCH, true), List.of(), refusing);
    }

    /** The URL of a request that this host serves: the base for relative references. */
    public Url urlOf(Request request) {
        Authority authority = Authority.parse(request.authority());
        String target = request.target().raw();
        return new Url(request.scheme(), authority == null ? name : authority, target.startsWith("/") ? target : "/");
    }

    public boolean isWildcard() {
        return name.host().startsWith("*");
    }

    public boolean matches(Authority requested, String scheme) {
        if (name.portFor(scheme) != requested.portFor(scheme)) return false;
        if (!isWildcard()) return name.host().equals(requested.host());
        int suffix = name.host().length() - 1;
        int starred = requested.host().length() - suffix;
        return starred > 0 && requested.host().regionMatches(starred, name.host(), 1, suffix);
    }
}
