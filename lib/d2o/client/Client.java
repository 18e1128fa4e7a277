package d2o.client;

import d2o.config.Scope;
import d2o.core.Fetcher;
import d2o.core.service.Service;
import d2o.core.service.StatusReporter;
import d2o.core.settings.Setting;
import d2o.dial.Dialer;
import d2o.http.Authority;
import d2o.http.Url;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;
import java.net.ConnectException;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Sends requests to backends. Each event loop has its own connections, so nothing here takes a lock. */
public final class Client implements Service, StatusReporter {
    /** The name that a backend on a Unix socket is called by. Servers refuse {@code [unix:/path]} as a host. */
    public static final String UNIX_HOST = "localhost";

    /** A listener that also hears when the backend has no more to do for its call. */
    public interface CompletionListener extends Fetcher.Listener {
        /**
         * Called once, also after a cancel. It precedes a failure, and a response that has arrived in one piece.
         *
         * @param cause null if the whole response has arrived, or its reader has had enough
         */
        void onBackendDone(@Nullable Throwable cause);
    }

    /** Gives what answers in place of an origin. It keeps the config of a spec off the network. */
    public static final Setting<Optional<Function<Url, Fetcher>>> STAND_IN = Setting.withDefault(Optional.empty());

    private final PerLoop<ConnectionPools> pools;
    private final @Nullable Function<Url, Fetcher> standIn;

    Client(Dialer dialer) {
        this(dialer, null);
    }

    private Client(Dialer dialer, @Nullable Function<Url, Fetcher> standIn) {
        this.standIn = standIn;
        this.pools = new PerLoop<>(loop -> new ConnectionPools(loop, dialer));
    }

    /** The config's one client. Only for use while the config is being compiled. */
    public static Client of(Scope scope) {
        Dialer dialer = Dialer.of(scope);
        return scope.services()
                .shared(
                        Client.class,
                        () -> new Client(dialer, scope.get(STAND_IN).orElse(null)));
    }

    /**
     * Fetches from the scheme and authority of {@code origin}. A request's own authority is its Host header. The
     * response has its headers as received, hop-by-hop ones included. Neither it nor a failure comes before
     * {@link Fetcher#fetch} has returned.
     */
    public Fetcher to(Url origin, ClientOptions options) {
        if (standIn != null) return standIn.apply(origin);
        return (loop, request, listener) -> {
            ClientCall call = new ClientCall(pools.get(loop), origin, request, options, listener);
            call.start();
            return call;
        };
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
