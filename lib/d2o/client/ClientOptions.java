package d2o.client;

import d2o.core.settings.Settings;
import d2o.dial.ClientTlsOptions;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** How calls are made. Immutable. */
public final class ClientOptions {
    private static final int FRAME_BYTES = 16_384;

    private final Settings settings;
    final Duration connectTimeout;
    final Duration firstByteTimeout;
    final Duration ioTimeout;
    final Duration tunnelTimeout;
    final Duration keepalive;
    final Duration attemptDelay;
    final ClientTlsOptions tls;
    final boolean tlsNamesOrigin;
    final int readAhead;
    final int http2Ratio;
    final boolean cleartextHttp2;
    final int maxStreams;
    final int maxConnections;
    final String preamble;
    final @Nullable Predicate<InetSocketAddress> tunnelGate;

    private ClientOptions(Settings settings) {
        this.settings = settings;
        this.ioTimeout = settings.get(ClientDirectives.IO_TIMEOUT);
        this.connectTimeout = settings.get(ClientDirectives.CONNECT_TIMEOUT).orElse(ioTimeout);
        this.firstByteTimeout =
                settings.get(ClientDirectives.FIRST_BYTE_TIMEOUT).orElse(ioTimeout);
        this.tunnelTimeout = settings.get(ClientDirectives.TUNNEL_TIMEOUT).orElse(ioTimeout);
        this.keepalive = settings.get(ClientDirectives.KEEPALIVE);
        this.attemptDelay = settings.get(ClientDirectives.ATTEMPT_DELAY);
        this.tls = new ClientTlsOptions(
                settings.get(ClientDirectives.VERIFY_PEER),
                settings.get(ClientDirectives.TRUST),
                settings.get(ClientDirectives.SESSION_CACHE));
        this.tlsNamesOrigin = settings.get(ClientDirectives.TLS_NAMES_ORIGIN);
        this.readAhead = Math.clamp(settings.get(ClientDirectives.READ_AHEAD), FRAME_BYTES, 1 << 30);
        this.http2Ratio = settings.get(ClientDirectives.HTTP2_RATIO);
        this.cleartextHttp2 = http2Ratio == 100 && settings.get(ClientDirectives.HTTP2_CLEARTEXT);
        this.maxStreams = settings.get(ClientDirectives.HTTP2_MAX_STREAMS);
        this.maxConnections = settings.get(ClientDirectives.MAX_CONNECTIONS);
        this.preamble = settings.get(ClientDirectives.PREAMBLE);
        this.tunnelGate = settings.get(ClientDirectives.TUNNEL_GATE).orElse(null);
    }

    /** Reads {@code proxy.timeout.*}, {@code proxy.ssl.*} and {@code proxy.http2.*}. */
    public static ClientOptions from(Settings settings) {
        return new ClientOptions(settings);
    }

    /** Replaces the connect, first byte and I/O timeouts. */
    public ClientOptions withTimeout(Duration timeout) {
        return from(settings.with(ClientDirectives.IO_TIMEOUT, timeout)
                .with(ClientDirectives.CONNECT_TIMEOUT, ClientDirectives.CONNECT_TIMEOUT.defaultValue())
                .with(ClientDirectives.FIRST_BYTE_TIMEOUT, ClientDirectives.FIRST_BYTE_TIMEOUT.defaultValue()));
    }

    /** How long an upgraded stream may be silent both ways. Without this, the I/O timeout applies. */
    public ClientOptions withTunnelTimeout(Duration timeout) {
        return from(settings.with(ClientDirectives.TUNNEL_TIMEOUT, Optional.of(timeout)));
    }

    /** Whether to speak HTTP/2: by ALPN over TLS, and by prior knowledge in cleartext. */
    public ClientOptions withHttp2(boolean http2) {
        return from(settings.with(ClientDirectives.HTTP2_RATIO, http2 ? 100 : 0)
                .with(ClientDirectives.HTTP2_CLEARTEXT, http2));
    }

    /**
     * Makes TLS ask for, and verify, the origin's name in place of the request's authority. For callers who pass on a
     * Host header that somebody else chose.
     */
    public ClientOptions withOriginAsTlsName() {
        return from(settings.with(ClientDirectives.TLS_NAMES_ORIGIN, true));
    }

    /**
     * Makes a CONNECT request open a plain TCP connection to the origin, in place of being sent there. Only resolved
     * addresses that pass {@code gate} are tried.
     */
    public ClientOptions withDirectTunnel(Predicate<InetSocketAddress> gate) {
        return from(settings.with(ClientDirectives.TUNNEL_GATE, Optional.of(gate)));
    }

    /** Starts each connection with this text, before any TLS. Only calls with the same text share a connection. */
    public ClientOptions withPreamble(String preamble) {
        return from(settings.with(ClientDirectives.PREAMBLE, preamble));
    }
}
