package d2o.cache.key;

import d2o.cache.policy.Sharing;
import d2o.cache.policy.StoragePolicy;
import d2o.http.Request;

/**
 * Uses the cache for requests that the server makes to other hosts.
 *
 * @param destination where the requests go, which their authority need not tell
 * @param keysOnHeaders whether a script chose the fields of each request, which makes them part of its key
 */
public record OutboundCachingRules(String destination, Sharing sharing, boolean keysOnHeaders) implements CachingRules {
    @Override
    public CacheKey key(Request request) {
        StringBuilder variant = new StringBuilder(destination);
        if (keysOnHeaders) {
            request.headers().forEach((name, value) -> {
                if (!ScriptHeaders.isNeverInKey(name)) CacheKey.describe(variant, "header", name, value);
            });
        }
        return new CacheKey(
                sharing.name(),
                request.scheme(),
                request.authority(),
                request.target().raw(),
                variant.toString());
    }

    @Override
    public StoragePolicy policy() {
        return sharing == Sharing.STANDARD ? StoragePolicy.STANDARD : StoragePolicy.EXPLICIT;
    }
}
