package d2o.filter.errordoc;

import d2o.config.Attributes;
import d2o.config.Directive;
import d2o.config.Directive.Phase;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.core.Filter;
import d2o.core.Subrequest;
import d2o.core.settings.Setting;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Gives an error response the content of another URL. Its status and other headers stay. */
public record ErrorDocs(Map<Integer, String> urls) implements Filter {
    private static final Setting<Map<Integer, String>> URLS = Setting.withDefault(Map.of());

    /** These describe the content, and so come from the document. */
    private static final List<String> CONTENT_HEADERS = List.of("content-type", "content-language", "content-encoding");

    /** These describe the content that is thrown away. */
    private static final List<String> STALE_HEADERS = List.of("etag", "last-modified", "content-disposition");

    public static final Feature FEATURE = Feature.of(
                    "Error documents",
                    Directive.named("error-doc")
                            .doc("Gives responses with a `status` (400 to 599, or a list) the content of a `url`,"
                                    + " which may be on any server. Takes one such mapping or a list. Entries add to"
                                    + " those of outer levels, and replace them for the same status. Default: none.")
                            .example("error-doc: {status: 404, url: /errors/404.html}")
                            .does(Phase.SETTINGS, ErrorDocs::configure))
            .withFilter(scope ->
                    scope.get(URLS).isEmpty() ? Optional.empty() : Optional.of(new ErrorDocs(scope.get(URLS))));

    /** Marks the request for a document, whose own errors get none. */
    private record Fetching() {}

    private static void configure(Node node, Scope scope) {
        Map<Integer, String> urls = new HashMap<>(scope.get(URLS));
        for (Node entry : node.oneOrMany()) {
            Attributes keys = entry.attributes("status", "url");
            String url = keys.require("url").reference();
            for (int status : statuses(keys.require("status"))) urls.put(status, url);
        }
        scope.set(URLS, Map.copyOf(urls));
    }

    private static Set<Integer> statuses(Node node) {
        Set<Integer> statuses = new HashSet<>();
        for (Node item : node.oneOrMany()) {
            if (!statuses.add(item.intBetween(400, 599)))
                throw item.error("status " + item.text() + " is listed twice");
        }
        if (statuses.isEmpty()) throw node.error("\"status\" must list at least one status");
        return statuses;
    }

    @Override
    public void filter(Exchange exchange, Response response, Consumer<Response> next) {
        String url = response.status() < 400 ? null : urls.get(response.status());
        if (url == null || exchange.attachment(Fetching.class) != null) {
            next.accept(response);
            return;
        }
        response.body().close(null);
        String method = exchange.originalRequest().isHead() ? "HEAD" : "GET";
        Request request = Request.of(method, base(exchange).resolve(url), new Headers(), Body.EMPTY);
        Subrequest fetch = new Subrequest(exchange, exchange.connection(), exchange.variables(), request, document -> {
            if (document.status() >= 300 && document.status() != response.status() && !exchange.isEnded()) {
                exchange.logError("the error-doc " + Octets.toText(url) + " answered " + document.status());
            }
            next.accept(combine(response, document));
        });
        fetch.exchange().attach(new Fetching());
        fetch.reprocess();
    }

    /** After an internal redirect the request may name another server, but a relative URL still means this one. */
    private static Url base(Exchange exchange) {
        Url url = exchange.url();
        if (!exchange.routing().isDelegated()) return url;
        return new Url(exchange.originalRequest().scheme(), exchange.host().name(), url.target());
    }

    private static Response combine(Response error, Response document) {
        Headers headers = error.headers();
        STALE_HEADERS.forEach(headers::remove);
        for (String name : CONTENT_HEADERS) {
            headers.remove(name);
            document.headers().getAll(name).forEach(value -> headers.add(name, value));
        }
        // A header rule that covers both paths has put its cookie on both responses.
        List<String> cookies = headers.getAll("set-cookie");
        for (String cookie : document.headers().getAll("set-cookie")) {
            if (!cookies.contains(cookie)) headers.add("set-cookie", cookie);
        }
        return error.withBody(document.body());
    }
}
