package d2o.cache;

import static io.netty.handler.codec.http.HttpHeaderNames.AUTHORIZATION;

import d2o.cache.policy.Freshness;
import d2o.http.CacheControl;
import d2o.http.Headers;

/** What a request's own {@code cache-control} and credentials allow (RFC 9111, 3.5 and 5.2.1). */
record RequestDirectives(CacheControl control, boolean authorized) {
    static RequestDirectives of(Headers request) {
        return new RequestDirectives(CacheControl.of(request), request.contains(AUTHORIZATION));
    }

    /** A user with credentials may be owed more than what an anonymous request got, and the other way round. */
    boolean mayShare(Freshness freshness) {
        return !authorized || freshness.allowsAuthorization();
    }

    /** Whether a response of this age can be served as it is. */
    boolean accepts(StoredHead head, long age) {
        long timeToLive = head.timeToLive(age);
        if (control.isEmpty()) return timeToLive > 0;
        if (demandsNewer(head, age)) return false;
        if (timeToLive > 0 || !control.has("max-stale")) return timeToLive > 0;
        if (head.freshness.forbidsStale() || head.freshness.lifetime() == 0) return false;
        return control.hasUnqualified("max-stale") || -timeToLive < control.seconds("max-stale");
    }

    boolean acceptsWhileRevalidating(StoredHead head, long age) {
        return -head.timeToLive(age) < head.freshness.staleWhileRevalidate() && !demandsNewer(head, age);
    }

    /** @param reached whether the origin has answered, with an error */
    boolean acceptsAfterError(StoredHead head, long age, boolean reached) {
        Freshness freshness = head.freshness;
        long allowed = reached ? freshness.staleIfError() : freshness.staleIfUnreachable();
        if (!freshness.forbidsStale() && freshness.lifetime() > 0) {
            allowed = Math.max(allowed, control.seconds("stale-if-error"));
        }
        return -head.timeToLive(age) < allowed;
    }

    private boolean demandsNewer(StoredHead head, long age) {
        return control.has("no-cache")
                || (control.has("max-age") && age >= control.seconds("max-age"))
                || (control.has("min-fresh") && head.timeToLive(age) <= control.seconds("min-fresh"));
    }
}
