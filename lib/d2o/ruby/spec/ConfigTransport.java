package d2o.ruby.spec;

import d2o.core.Exchange;
import d2o.core.Router;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Response;
import d2o.loop.Loop;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes a spec's request through a whole config, as a client's would go: routing, handlers and filters. */
final class ConfigTransport extends SpecTransport {
    private final Exchange exchange;
    private final Consumer<Response> receiver;

    /** Takes ownership of the request's body. {@code receiver} owns the response. */
    ConfigTransport(Loop loop, Router router, String client, int port, Request request, Consumer<Response> receiver) {
        super(client, port);
        this.receiver = receiver;
        this.exchange = new Exchange(loop, router, this, request);
    }

    @Override
    public void start() {
        exchange.start();
    }

    @Override
    public void cancel() {
        exchange.end(Failure.clientLeft());
    }

    @Override
    public Exchange exchange() {
        return exchange;
    }

    @Override
    public void send(Response response) {
        Body content = response.body();
        receiver.accept(response.withBody(new Body() {
            @Override
            public long length() {
                return content.length();
            }

            @Override
            public void read(Receiver reader) {
                content.read(reader);
            }

            @Override
            public void close(@Nullable Throwable cause) {
                content.close(cause);
                exchange.end(cause);
            }
        }));
    }
}
