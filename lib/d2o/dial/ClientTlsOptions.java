package d2o.dial;

import d2o.tls.Identity;
import org.jspecify.annotations.Nullable;

/**
 * What two calls must agree on to share a TLS connection or session.
 *
 * @param identity the client certificate, for a server that asks for one
 */
public record ClientTlsOptions(
        boolean verifyPeer,
        TrustStore trust,
        SessionCache sessionCache,
        @Nullable Identity identity) {
    public record SessionCache(int lifetimeSeconds, int capacity) {
        public static final SessionCache DEFAULT = new SessionCache(86_400, 4096);
        public static final SessionCache OFF = new SessionCache(1, 0);
    }

    public ClientTlsOptions(boolean verifyPeer, TrustStore trust, SessionCache sessionCache) {
        this(verifyPeer, trust, sessionCache, null);
    }
}
