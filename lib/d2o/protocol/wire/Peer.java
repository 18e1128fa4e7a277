package d2o.protocol.wire;

import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Router;
import d2o.core.Transport;
import d2o.core.settings.Setting;
import d2o.http.Request;
import d2o.loop.ConnectionMemory;
import d2o.loop.Loop;
import java.io.IOException;
import java.util.function.Supplier;

/** A connected client, and the server as that client meets it. */
public record Peer(Loop loop, Supplier<Router> routers, Connection connection, ConnectionMemory connectionMemory) {
    /** A value of the global level, from the config that is in force now. */
    public <T> T setting(Setting<T> setting) {
        return routers.get().site().settings().get(setting);
    }

    /** Takes ownership of the request's body. */
    public Exchange newExchange(Transport transport, Request request) {
        Exchange exchange = new Exchange(loop, routers.get(), transport, request);
        exchange.memory().chargeTo(connectionMemory, request);
        return exchange;
    }

    public void count(String event) {
        loop.platform().counters().named(event).increment();
    }

    /** Logs what broke the connection, unless that was the network or the client's TLS. */
    public void report(Throwable cause) {
        if (cause instanceof IOException || cause.getCause() instanceof IOException) return;
        loop.platform().errorLog().log("closing connection " + connection.id() + ": " + cause);
    }
}
