package d2o.dial;

import d2o.http.Authority;
import java.net.InetSocketAddress;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Where a connection leads and how it was set up. Calls with equal endpoints share connections.
 *
 * @param address always has its port
 * @param tls null for cleartext, and {@code tlsName} is then empty
 * @param maxStreams 0 for HTTP/1.1; otherwise HTTP/2 is offered by ALPN, or spoken by prior knowledge
 * @param tunnelGate if not null, the connection carries no HTTP, and may lead only to an address that passes
 */
public record Endpoint(
        Authority address,
        @Nullable ClientTlsOptions tls,
        String tlsName,
        int maxStreams,
        String preamble,
        @Nullable Predicate<InetSocketAddress> tunnelGate) {

    public boolean triesHttp2() {
        return maxStreams > 0;
    }

    public String scheme() {
        return tls == null ? "http" : "https";
    }

    @Override
    public String toString() {
        return (tunnelGate == null ? scheme() + "://" : "") + (address.unixPath() == null ? address : address.host());
    }
}
