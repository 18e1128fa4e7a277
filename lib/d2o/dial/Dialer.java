package d2o.dial;

import d2o.config.Scope;
import d2o.core.service.Service;
import d2o.http.Authority;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Makes a config's outgoing connections, for any protocol. It keeps the name caches and the TLS contexts. */
public final class Dialer implements Service {
    /** How long one address has before the next joins the race (RFC 8305, 5). */
    public static final Duration DEFAULT_ATTEMPT_DELAY = Duration.ofMillis(250);

    private final PerLoop<Resolver> resolvers;
    private final ClientTlsContexts tls = new ClientTlsContexts();

    /** @param nameServer null for those of the system */
    public Dialer(@Nullable InetSocketAddress nameServer) {
        this(nameServer, HostsFile.ofSystem());
    }

    public Dialer(@Nullable InetSocketAddress nameServer, Path hostsFile) {
        HostsFile hosts = new HostsFile(hostsFile);
        this.resolvers = new PerLoop<>(loop -> new Resolver(loop, nameServer, hosts));
    }

    /** The config's one dialer. Only for use while the config is being compiled. */
    public static Dialer of(Scope scope) {
        return scope.services().shared(Dialer.class, () -> new Dialer(null));
    }

    /**
     * Opens a bare connection. The caller owns it, and adds its handlers in a listener of the future. Cancelling the
     * future gives up, and nothing else limits the wait.
     */
    public Future<Channel> connect(Loop loop, Authority address) {
        return connect(loop, address, null);
    }

    /** As {@link #connect(Loop, Authority)}, and the TLS handshake is done unless {@code tls} is null. */
    public Future<Channel> connect(Loop loop, Authority address, @Nullable ClientTlsOptions tls) {
        String name = address.unixPath() == null ? address.bareHost() : "localhost";
        Endpoint endpoint = new Endpoint(address, tls, tls == null ? "" : name, 0, "", null);
        return connect(loop, endpoint, DEFAULT_ATTEMPT_DELAY, loop.eventLoop()::newSucceededFuture);
    }

    /** @param initializer starts the protocol on a channel that is connected and secured */
    public <T> Future<T> connect(
            Loop loop, Endpoint endpoint, Duration attemptDelay, Function<Channel, Future<T>> initializer) {
        return new ConnectAttempt<>(loop, resolvers.get(loop), tls, endpoint, attemptDelay, initializer).start();
    }

    @Override
    public void close() {
        resolvers.forEach(Resolver::close);
    }
}
