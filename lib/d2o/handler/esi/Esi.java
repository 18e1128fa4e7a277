package d2o.handler.esi;

import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.core.Subrequest;
import d2o.handler.esi.template.EsiException;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * What one {@code ESI.new} does. As a handler it takes its templates from the handlers that follow it. It is immutable,
 * and any loop may use it.
 */
public final class Esi implements Handler {
    /**
     * The variable that marks the subrequest for a fragment. The page that asked for a fragment processes it, so that
     * no cache ever holds one user's rendering. A client cannot set it, as it is not a header.
     */
    public static final String FRAGMENT = "ESI_FRAGMENT";

    private static final Map<String, String> FRAGMENT_VARIABLES = Map.of(FRAGMENT, "1");

    /** How a page reaches other hosts. */
    @FunctionalInterface
    public interface Network {
        /** @throws IllegalArgumentException if there is no such place */
        Fetcher to(Exchange page, Url url);
    }

    private final EsiOptions options;
    private final Network network;
    private final Consumer<Subrequest> startFragment;

    /** @param fragmentCache runs before the last handler of each fragment's path, and so after its access rules */
    public Esi(EsiOptions options, Handler fragmentCache, Network network) {
        this.options = options;
        this.network = network;
        this.startFragment = subrequest -> subrequest.reprocessAsFragment(fragmentCache);
    }

    @Override
    public void handle(Exchange exchange) {
        if (exchange.variables().containsKey(FRAGMENT)) {
            exchange.next();
            return;
        }
        Connection connection = exchange.connection();
        Fetcher next = Subrequest.fetcher(exchange, connection, exchange.variables(), Subrequest::next);
        new TemplateFetch(this, exchange, connection, next, exchange.request(), exchange::respond).start();
    }

    /**
     * Gives the pages whose templates {@code app} has. Like a subrequest, the result never fails.
     *
     * @param connection as the fragments are to see it
     */
    public Fetcher around(Exchange exchange, Connection connection, Fetcher app) {
        return (_, request, listener) ->
                new TemplateFetch(this, exchange, connection, app, request, listener::onResponse).start();
    }

    /** Safe on any thread. */
    public boolean isTemplate(int status, Headers headers) {
        return kindOf(status, headers) != ContentKind.OPAQUE;
    }

    /**
     * Makes the page for a response that {@link #isTemplate}, of which it takes ownership.
     *
     * @param receiver owns the one response that it gets, unless the call is cancelled first
     */
    public Fetcher.Call assemble(
            Exchange exchange, Connection connection, Request request, Response template, Consumer<Response> receiver) {
        return assemble(
                exchange, connection, request, template, kindOf(template.status(), template.headers()), receiver);
    }

    ContentKind kindOf(int status, Headers headers) {
        return ContentKind.of(status, headers, options);
    }

    Fetcher.Call assemble(
            Exchange exchange,
            Connection connection,
            Request request,
            Response template,
            ContentKind kind,
            Consumer<Response> receiver) {
        Body content = template.body();
        Template parsed = Template.keptWith(content.shared(), kind);
        if (parsed != null && !parsed.hasMarkup()) {
            receiver.accept(template);
            return Fetcher.Call.DONE;
        }
        boolean isCompressed;
        try {
            isCompressed = ContentEncoding.isCompressed(template.headers());
        } catch (EsiException e) {
            content.close(null);
            exchange.logError("ESI: " + e.getMessage());
            receiver.accept(exchange.error(502, "Bad Gateway"));
            return Fetcher.Call.DONE;
        }
        PageHeaders headers = new PageHeaders(template.headers());
        Renderer renderer = new Renderer(exchange, request, kind, options, fetchers(exchange, connection), headers);
        PageSender page = new PageSender(exchange, template, renderer, headers, options, receiver);
        exchange.onEnd(page::abandon);
        if (parsed == null) {
            page.assemble(new TemplateReader(exchange.loop(), content, isCompressed, kind, options, page));
        } else {
            content.close(null);
            page.assemble(parsed);
        }
        return page::cancel;
    }

    private Function<DocumentSource, Fetcher> fetchers(Exchange exchange, Connection connection) {
        Fetcher own = Subrequest.fetcher(exchange, connection, FRAGMENT_VARIABLES, startFragment);
        return source -> {
            try {
                return source.trust() == DocumentSource.Trust.OWN ? own : network.to(exchange, source.url());
            } catch (IllegalArgumentException e) {
                throw new EsiException(String.valueOf(e.getMessage()));
            }
        };
    }
}
