package d2o.handler.redirect;

import d2o.config.Attributes;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.core.Host;
import d2o.core.response.InternalRedirects;
import d2o.http.Authority;
import d2o.http.Headers;
import d2o.http.Html;
import d2o.http.Octets;
import d2o.http.Target;

/** Sends the client elsewhere, keeping the part of the target below the mount point. */
public record Redirect(int status, String url, boolean internal) implements Handler {
    public static final Feature FEATURE = Feature.of(
            "Redirects",
            Directive.named("redirect")
                    .at(Level.PATH)
                    .doc("Redirects to a URL, followed by the rest of the path and the query. Give the URL alone"
                            + " (302), or a mapping of `url`, `status` and `internal`. With `internal: YES` the server"
                            + " follows the redirect itself; the default is `NO`. A `*` in the URL stands for what"
                            + " the host's wildcard matched.")
                    .example("redirect: {status: 301, url: /new/}")
                    .lastHandler((node, _) -> parse(node)));

    private static Redirect parse(Node node) {
        if (!node.isMapping()) return new Redirect(302, url(node), false);
        Attributes keys = node.attributes("url", "status", "internal");
        Node url = keys.require("url");
        boolean internal = keys.get("internal").map(Node::flag).orElse(false);
        return new Redirect(
                keys.require("status").intBetween(300, 399), internal ? url.reference() : url(url), internal);
    }

    private static String url(Node node) {
        String url = Octets.of(node.text());
        if (url.isEmpty() || !Headers.isValidValue(url)) throw node.expected("a URL on one line");
        return url;
    }

    @Override
    public void handle(Exchange exchange) {
        String location = location(exchange);
        if (internal) InternalRedirects.follow(exchange, location, status);
        else InternalRedirects.respondOrFollow(exchange, Html.redirect(status, location));
    }

    private String location(Exchange exchange) {
        String location = Target.join(expandWildcard(exchange), Target.escape(exchange.pathBelowMount()));
        // Two leading slashes start a host's name, which only the config may choose.
        if (location.startsWith("//") && !url.startsWith("//")) location = location.replaceFirst("^/+", "/");
        Target target = exchange.request().target();
        boolean joinsQueries = url.contains("?") && !target.querySuffix().isEmpty();
        return location + (joinsQueries ? "&" + target.query() : target.querySuffix());
    }

    private String expandWildcard(Exchange exchange) {
        Host host = exchange.host();
        if (!host.isWildcard()) return url;
        Authority requested = exchange.url().authority().withoutFinalDot();
        String suffix = host.name().host().substring(1);
        if (!requested.host().endsWith(suffix) || requested.unixPath() != null) return url;
        return url.replace("*", requested.host().substring(0, requested.host().length() - suffix.length()));
    }
}
