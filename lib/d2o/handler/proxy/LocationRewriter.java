package d2o.handler.proxy;

import d2o.client.Client;
import d2o.core.Exchange;
import d2o.http.Authority;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Url;

/** Turns a backend's redirects to itself into redirects to the path that it is mounted at. */
public final class LocationRewriter {
    private LocationRewriter() {}

    /** @param mount the path under which the client's {@code request} found the backend */
    public static void rewrite(Headers response, Url backend, Request request, String mount) {
        int at = response.indexOf("location");
        if (at >= 0) response.setValue(at, rewrite(response.value(at).toString(), backend, request, mount));
    }

    /**
     * For a redirect that the server will follow itself: makes a relative location name the backend that sent it. If
     * the same path of the config leads there, it goes that way, and so keeps the path's rules and settings.
     */
    static void resolve(Headers response, Url backend, Exchange exchange) {
        int at = response.indexOf("location");
        if (at < 0) return;
        try {
            Url asked = new Url(
                    backend.scheme(),
                    backend.authority(),
                    Target.join(
                            backend.target(),
                            exchange.route()
                                    .rawPathBelowMount(exchange.request().target())));
            String direct = asked.resolve(response.value(at).toString()).toString();
            String mounted = rewrite(
                    direct, backend, exchange.request(), exchange.route().key());
            String path = Target.of(Url.parse(mounted).target()).path();
            boolean samePath =
                    exchange.host().route(path).key().equals(exchange.route().key());
            response.setValue(at, samePath ? mounted : direct);
        } catch (IllegalArgumentException _) {
            // Following it will fail, and say why.
        }
    }

    private static String rewrite(String location, Url backend, Request request, String mount) {
        int hash = location.indexOf('#');
        Url url;
        try {
            url = Url.parse(location);
        } catch (IllegalArgumentException _) {
            return location; // Relative, or of another scheme.
        }
        String base = backend.target();
        if (base.endsWith("/")) base = base.substring(0, base.length() - 1);
        boolean own = url.hasSameOrigin(backend) || url.hasSameOrigin(asItCallsItself(backend));
        if (!own || !url.target().startsWith(base)) return location;
        String rest = url.target().substring(base.length());
        if (!rest.isEmpty() && !rest.startsWith("/") && !rest.startsWith("?")) return location;

        String key = Target.escape(mount);
        String target = rest.startsWith("/") ? Target.join(key, rest) : key + rest;
        return request.scheme() + "://" + request.authority() + target + (hash < 0 ? "" : location.substring(hash));
    }

    private static Url asItCallsItself(Url backend) {
        if (backend.authority().unixPath() == null) return backend;
        return new Url(backend.scheme(), new Authority(Client.UNIX_HOST, -1), backend.target());
    }
}
