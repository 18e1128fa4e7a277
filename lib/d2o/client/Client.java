package d2o.client;

import d2o.config.Scope;
import d2o.core.Timeline.Step;
import d2o.core.service.Service;
import d2o.core.service.StatusReporter;
import d2o.dial.Dialer;
import d2o.http.Authority;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;
import java.net.ConnectException;
import org.jspecify.annotations.Nullable;

/** Sends requests to backends. Each event loop has its own connections, so nothing here takes a lock. */
public final class Client implements Service, StatusReporter {
    /** The name that a backend on a Unix socket is called by. Servers refuse {@code [unix:/path]} as a host. */
    public static final String UNIX_HOST = "localhost";

    /** Hears how one call went, on the call's loop, and never before {@link #send} has returned. */
    public interface Listener {
        /** Takes ownership of the body. The headers are as received, hop-by-hop ones included. */
        void onResponse(Response response);

        void onFailure(Failure failure);

        default void onInformational(int status, Headers headers) {}

        /** One of the {@code UPSTREAM} steps has just happened. This alone may be called during {@link #send}. */
        default void onStep(Step step) {}

        /** The request goes out on this HTTP/2 stream. It comes with a step, and so perhaps as early. */
        default void onHttp2Stream(int id) {}

        /** No connection could be made, so the request has had no effect. Returns where to try next, if anywhere. */
        default @Nullable Failover onUnreachable(Failure failure) {
            return null;
        }

        /**
         * The backend has accepted an upgrade or a CONNECT. Returns what to send it from now on, which the call then
         * owns; the response's body is what it sends back. With null the connection is closed and that body is empty.
         */
        default @Nullable Body onTunnel() {
            return null;
        }
    }

    public interface Call {
        /** The listener hears nothing more. Once it has the response, this does nothing: close the body instead. */
        void cancel();

        /** A size or a TLS parameter, by its {@code proxy.} name in access logs. */
        default @Nullable String fact(String name) {
            return null;
        }
    }

    /** @param request its body is ignored: the call keeps the one that it began with */
    public record Failover(Url origin, Request request) {}

    private final PerLoop<ConnectionPools> pools;

    Client(Dialer dialer) {
        this.pools = new PerLoop<>(loop -> new ConnectionPools(loop, dialer));
    }

    /** The config's one client. Only for use while the config is being compiled. */
    public static Client of(Scope scope) {
        Dialer dialer = Dialer.of(scope);
        return scope.services().shared(Client.class, () -> new Client(dialer));
    }

    /**
     * Connects to the scheme and authority of {@code origin}. The request's own authority is its Host header. Call this
     * on {@code loop}. Takes ownership of the request's body.
     */
    public Call send(Loop loop, Url origin, Request request, ClientOptions options, Listener listener) {
        UpstreamCall call = new UpstreamCall(pools.get(loop), origin, request, options, listener);
        call.start();
        return call;
    }

    @Override
    public Table table() {
        return new Table("pools", "Upstream pools", ConnectionPool.COLUMNS);
    }

    @Override
    public void report(Loop loop, Rows rows) {
        pools.get(loop).forEach(pool -> rows.add(pool::cells));
    }

    /** As {@link Dialer#connect(Loop, Authority)}, for a connection that counts towards {@code proxy.max-connections}. */
    public Future<Channel> connect(Loop loop, Authority address, ClientOptions options) {
        ConnectionPools own = pools.get(loop);
        String refusal = own.admitConnection(address, options);
        if (refusal != null) return loop.eventLoop().newFailedFuture(new ConnectException(refusal));
        Future<Channel> dial = own.dialer().connect(loop, address);
        return dial.addListener(_ -> {
            if (dial.isSuccess()) dial.getNow().closeFuture().addListener(_ -> own.connectionGone(address));
            else own.connectionGone(address);
        });
    }

    @Override
    public void close() {
        pools.forEach(ConnectionPools::close);
    }
}
