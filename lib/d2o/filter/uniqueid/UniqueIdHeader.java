package d2o.filter.uniqueid;

import static d2o.config.Level.GLOBAL;
import static d2o.config.Level.HOST;
import static d2o.config.Level.PATH;

import d2o.config.Attributes;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.core.Exchange;
import d2o.core.Filter;
import d2o.core.ForwardedHeaders;
import d2o.core.settings.Setting;
import d2o.http.Headers;
import d2o.http.Response;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Puts a request's id into a header of the request, of the response, or of both. */
public record UniqueIdHeader(String name, boolean toBackend, boolean toClient) implements Filter {
    private static final String DEFAULT_NAME = "x-request-id";

    /** Safe in any log, and wide enough for the ids of the usual load balancers. */
    private static final Pattern ID = Pattern.compile("[\\w.:=+/@-]{1,128}");

    private static final Setting<Optional<Filter>> FILTER = Setting.withDefault(Optional.empty());

    public static final Feature FEATURE = Feature.of(
                    "Request ids",
                    Directive.named("unique-id")
                            .at(GLOBAL, HOST, PATH)
                            .doc("`ON` sends each request's [id](logs.md#request-ids) to the backend and the client, as"
                                    + " `x-request-id`. A mapping may give another `header`, and turn `backend` or"
                                    + " `client` `OFF`. An id that comes from one of the `trusted-proxies` is kept, and"
                                    + " any other is replaced. Default: `OFF`.")
                            .example("unique-id: {header: x-correlation-id, client: OFF}")
                            .sets(FILTER, UniqueIdHeader::parse))
            .withFilter(scope -> scope.get(FILTER));

    private static Optional<Filter> parse(Node node) {
        if (node.isScalar())
            return node.flag() ? Optional.of(new UniqueIdHeader(DEFAULT_NAME, true, true)) : Optional.empty();
        Attributes keys = node.attributes("header", "backend", "client");
        return Optional.of(new UniqueIdHeader(
                keys.get("header").map(UniqueIdHeader::headerName).orElse(DEFAULT_NAME),
                keys.get("backend").map(Node::flag).orElse(true),
                keys.get("client").map(Node::flag).orElse(true)));
    }

    private static String headerName(Node node) {
        String name = node.text().toLowerCase(Locale.ROOT);
        boolean framing = Headers.isHopByHop(name) || name.equals("host") || name.equals("content-length");
        if (!Headers.isValidName(name) || framing) throw node.expected("the name of a header, such as " + DEFAULT_NAME);
        return name;
    }

    /** The headers are changed in place: the cache would take a header that is not the client's as part of its key. */
    @Override
    public void prepare(Exchange exchange) {
        if (exchange.isSubrequest()) return;
        Headers headers = exchange.request().headers();
        List<String> sent = headers.getAll(name);
        if (sent.size() == 1
                && ID.matcher(sent.getFirst()).matches()
                && ForwardedHeaders.isFromTrustedProxy(exchange)) {
            exchange.proposeUniqueId(sent.getFirst());
        }
        if (!toBackend) return;
        headers.set(name, exchange.uniqueId());
        // A client could have a proxy drop it, by naming it as a header for this connection alone.
        if (headers.hasToken("connection", name)) {
            List<String> others = headers.tokens("connection");
            others.removeIf(name::equalsIgnoreCase);
            headers.set("connection", String.join(", ", others));
        }
    }

    @Override
    public void filter(Exchange exchange, Response response, Consumer<Response> next) {
        if (toClient) response.headers().set(name, exchange.uniqueId());
        next.accept(response);
    }
}
