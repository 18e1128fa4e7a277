package d2o.ruby.trusterd;

import d2o.client.Client;
import d2o.core.Counters;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.core.Spool;
import d2o.http.Failure;
import d2o.http.Target;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** The one handler of a Trusterd server. Without callbacks it runs no Ruby. */
final class Dispatcher implements Handler {
    static final int BAD_PATH = 503;

    final Options options;
    final Client client;

    private final BiConsumer<Exchange, String> files;

    // Set before the first request.
    private List<Station> stations = List.of();
    private LongAdder requests = new LongAdder();
    private LongAdder openRequests = new LongAdder();

    Dispatcher(Options options, BiConsumer<Exchange, String> files, Client client) {
        this.options = options;
        this.files = files;
        this.client = client;
    }

    /** @param stations by the index of their loops */
    void start(List<Station> stations, Counters counters) {
        this.stations = stations;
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
        if (options.callback()) visit(exchange, path);
        else if (path == null) exchange.fail(Failure.client(BAD_PATH, "bad path"));
        else sendFile(exchange, options.documentRoot() + path);
    }

    void sendFile(Exchange exchange, String name) {
        // Java drops a final slash, so "/a.rb/" would give away the source of a script.
        if (name.endsWith("/")) exchange.next();
        else files.accept(exchange, name.startsWith("/") ? name : Target.join(options.folder(), name));
    }

    /** Callbacks start once the whole body is in, so that reading it lets no other request run. */
    private void visit(Exchange exchange, @Nullable String path) {
        Spool body = exchange.request().hasBody() ? exchange.keepBody() : null;
        Visit visit = new Visit(this, stations.get(exchange.loop().index()), exchange, path, body);
        exchange.attach(visit);
        if (body == null) {
            Decision.start(visit);
            return;
        }
        body.whenWhole(exchange::fail, size -> {
            visit.bodyLength = size;
            Decision.start(visit);
        });
    }
}
