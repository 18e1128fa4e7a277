package d2o.ruby.trusterd;

import d2o.body.Spool;
import d2o.client.Client;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.http.Failure;
import d2o.http.Target;
import d2o.metrics.Counters;
import d2o.ruby.trusterd.config.ServerOptions;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** The one handler of a Trusterd server. Without callbacks it runs no Ruby. */
final class Dispatcher implements Handler {
    static final int BAD_PATH = 503;

    final ServerOptions options;
    final Client client;

    private final BiConsumer<Exchange, String> files;

    // Set before the first request.
    private List<WorkerContext> workerContexts = List.of();
    private LongAdder requests = new LongAdder();
    private LongAdder openRequests = new LongAdder();

    Dispatcher(ServerOptions options, BiConsumer<Exchange, String> files, Client client) {
        this.options = options;
        this.files = files;
        this.client = client;
    }

    /** @param workerContexts by the index of their loops */
    void start(List<WorkerContext> workerContexts, Counters counters) {
        this.workerContexts = workerContexts;
        this.requests = counters.named("requests");
        this.openRequests = counters.named("requests.open");
    }

    @Override
    public void handle(Exchange exchange) {
        if (options.serverStatus()) {
            requests.increment();
            openRequests.increment();
            exchange.onEnd(openRequests::decrement);
        }
        String path = Uris.checkedPath(exchange.request().target());
        if (options.callback()) requestContext(exchange, path);
        else if (path == null) exchange.fail(Failure.client(BAD_PATH, "bad path"));
        else sendFile(exchange, options.documentRoot() + path);
    }

    void sendFile(Exchange exchange, String name) {
        // Java drops a final slash, so "/a.rb/" would give away the source of a script.
        if (name.endsWith("/")) exchange.next();
        else files.accept(exchange, name.startsWith("/") ? name : Target.join(options.folder(), name));
    }

    /** Callbacks start once the whole body is in, so that reading it lets no other request run. */
    private void requestContext(Exchange exchange, @Nullable String path) {
        Spool body = exchange.request().hasBody() ? exchange.keepBody() : null;
        RequestContext requestContext =
                new RequestContext(this, workerContexts.get(exchange.loop().index()), exchange, path, body);
        exchange.attach(requestContext);
        if (body == null) {
            RequestPhases.start(requestContext);
            return;
        }
        body.whenWhole(exchange::fail, size -> {
            requestContext.bodyLength = size;
            RequestPhases.start(requestContext);
        });
    }
}
