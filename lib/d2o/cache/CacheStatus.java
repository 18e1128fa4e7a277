package d2o.cache;

import d2o.http.CacheControl;
import io.netty.util.AsciiString;

/** This cache's member of {@code cache-status} (RFC 9211). */
final class CacheStatus {
    static final AsciiString NAME = AsciiString.cached("cache-status");

    private CacheStatus() {}

    static String hit(long timeToLive) {
        return CacheControl.SURROGATE_NAME + "; hit; ttl=" + timeToLive;
    }

    /** @param reason why the request went to the origin, and any parameters that follow it */
    static String forwarded(String reason) {
        return CacheControl.SURROGATE_NAME + "; fwd=" + reason;
    }
}
