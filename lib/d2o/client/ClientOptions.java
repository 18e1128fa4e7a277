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
        this.ioTimeout = settings.get(ClientSettings.IO_TIMEOUT);
        this.connectTimeout = settings.get(ClientSettings.CONNECT_TIMEOUT).orElse(ioTimeout);
        this.firstByteTimeout = settings.get(ClientSettings.FIRST_BYTE_TIMEOUT).orElse(ioTimeout);
        this.tunnelTimeout = settings.get(ClientSettings.TUNNEL_TIMEOUT).orElse(ioTimeout);
        this.keepalive = settings.get(ClientSettings.KEEPALIVE);
        this.attemptDelay = settings.get(ClientSettings.ATTEMPT_DELAY);
        this.tls = new ClientTlsOptions(
                settings.get(ClientSettings.VERIFY_PEER),
                settings.get(ClientSettings.TRUST),
                settings.get(ClientSettings.SESSION_CACHE));
        this.tlsNamesOrigin = settings.get(ClientSettings.TLS_NAMES_ORIGIN);
        this.readAhead = Math.clamp(settings.get(ClientSettings.READ_AHEAD), FRAME_BYTES, 1 << 30);
        this.http2Ratio = settings.get(ClientSettings.HTTP2_RATIO);
        this.cleartextHttp2 = http2Ratio == 100 && settings.get(ClientSettings.HTTP2_CLEARTEXT);
        this.maxStreams = settings.get(ClientSettings.HTTP2_MAX_STREAMS);
        this.maxConnections = settings.get(ClientSettings.MAX_CONNECTIONS);
        this.preamble = settings.get(ClientSettings.PREAMBLE);
        this.tunnelGate = settings.get(ClientSettings.TUNNEL_GATE).orElse(null);
    }

    /** Reads {@code proxy.timeout.*}, {@code proxy.ssl.*} and {@code proxy.http2.*}. */
    public static ClientOptions from(Settings settings) {
        return new ClientOptions(settings);
    }

    /** Replaces the connect, first byte and I/O timeouts. */
    public ClientOptions withTimeout(Duration timeout) {
        return from(settings.with(ClientSettings.IO_TIMEOUT, timeout)
                .with(ClientSettings.CONNECT_TIMEOUT, ClientSettings.CONNECT_TIMEOUT.defaultValue())
                .with(ClientSettings.FIRST_BYTE_TIMEOUT, ClientSettings.FIRST_BYTE_TIMEOUT.defaultValue()));
    }

    /** How long an upgraded stream may be silent both ways. Without this, the I/O timeout applies. */
    public ClientOptions withTunnelTimeout(Duration timeout) {
        return from(settings.with(ClientSettings.TUNNEL_TIMEOUT, Optional.of(timeout)));
    }

    /** Whether to speak HTTP/2: by ALPN over TLS, and by prior knowledge in cleartext. */
    public ClientOptions withHttp2(boolean http2) {
        return from(
                settings.with(ClientSettings.HTTP2_RATIO, http2 ? 100 : 0).with(ClientSettings.HTTP2_CLEARTEXT, http2));
    }

    /**
     * Makes TLS ask for, and verify, the origin's name in place of the request's authority. For callers who pass on a
     * Host header that somebody else chose.
     */
    public ClientOptions withOriginAsTlsName() {
        return from(settings.with(ClientSettings.TLS_NAMES_ORIGIN, true));
    }

    /**
     * Makes a CONNECT request open a plain TCP connection to the origin, in place of being sent there. Only resolved
     * addresses that pass {@code gate} are tried.
     */
    public ClientOptions withDirectTunnel(Predicate<InetSocketAddress> gate) {
        return from(settings.with(ClientSettings.TUNNEL_GATE, Optional.of(gate)));
    }

    /** Starts each connection with this text, before any TLS. Only calls with the same text share a connection. */
    public ClientOptions withPreamble(String preamble) {
        return from(settings.with(ClientSettings.PREAMBLE, preamble));
    }
}
