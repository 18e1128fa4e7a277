package d2o.dial;

/** What two calls must agree on to share a TLS connection or session. */
public record ClientTlsOptions(boolean verifyPeer, TrustStore trust, SessionCache sessionCache) {
    public record SessionCache(int lifetimeSeconds, int capacity) {
        public static final SessionCache DEFAULT = new SessionCache(86_400, 4096);
        public static final SessionCache OFF = new SessionCache(1, 0);
    }
}
