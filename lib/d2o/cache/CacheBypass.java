package d2o.cache;

import d2o.cache.key.CachingRules;
import d2o.cache.purge.PurgeIndex;
import d2o.core.Fetcher;
import d2o.http.Authority;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Target;
import d2o.http.Url;
import d2o.loop.Loop;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Passes on the response to a request that the cache cannot answer, and drops what that request has changed. */
final class CacheBypass extends Fetcher.ForwardingListener {
    private final CacheStore store;
    private final CachingRules rules;
    private final Request request;

    CacheBypass(CacheStore store, CachingRules rules, Request request, Fetcher.Listener next) {
        super(next);
        this.store = store;
        this.rules = rules;
        this.request = request;
    }

    Fetcher.Call start(Loop loop, Fetcher origin) {
        store.counters.count(CacheResult.BYPASS);
        Fetcher.Call call = origin.fetch(loop, request, this);
        return new Fetcher.Call() {
            @Override
            public void cancel() {
                call.cancel();
            }

            @Override
            public @Nullable String logVariable(String name) {
                return name.equals(HttpCache.LOG_VARIABLE) ? CacheResult.BYPASS.label : call.logVariable(name);
            }
        };
    }

    static boolean isNeededFor(Request request) {
        Headers headers = request.headers();
        return !isRetrieval(request)
                || request.body().length() != 0
                // Only the origin may judge these (RFC 9111, 4.3.2).
                || headers.contains("if-match")
                || headers.contains("if-unmodified-since")
                || hidesFieldsFromOrigin(headers);
    }

    private static boolean isRetrieval(Request request) {
        return request.method().equals("GET") || request.isHead();
    }

    /** The response would be stored under values that its origin never saw. */
    private static boolean hidesFieldsFromOrigin(Headers headers) {
        for (int i = 0; i < headers.size(); i++) {
            if (!Headers.same(headers.name(i), "connection") || Headers.isHopByHop(headers.value(i))) continue;
            return headers.tokens("connection").stream()
                    .anyMatch(name -> !Headers.isHopByHop(name) && headers.contains(name));
        }
        return false;
    }

    @Override
    public void onResponse(Response response) {
        boolean safe = isRetrieval(request)
                || request.method().equals("OPTIONS")
                || request.method().equals("TRACE");
        if (!safe && response.status() < 400) invalidate(response.headers());
        response.header(CacheStatus.NAME, CacheStatus.forwarded(isRetrieval(request) ? "bypass" : "method"));
        if (rules.facesClient()) CacheLookup.removeSurrogateFields(request, response.headers());
        super.onResponse(response);
    }

    /** RFC 9111, 4.4. */
    private void invalidate(Headers response) {
        Authority authority = Authority.parse(request.authority());
        if (authority == null || !request.target().raw().startsWith("/")) return;
        Url url = new Url("http", authority, request.target().raw());
        for (String label : rules.purgeLabels(request)) store.invalidate(label, authority);
        for (String name : List.of("location", "content-location")) {
            String reference = response.get(name);
            Url named = reference == null ? null : resolve(url, reference);
            // One host must not be able to empty the cache of another.
            if (named != null && named.authority().host().equals(authority.host())) {
                store.invalidate(PurgeIndex.labelOf(Target.of(named.target())), authority);
            }
        }
    }

    private static @Nullable Url resolve(Url base, String reference) {
        try {
            return base.resolve(reference);
        } catch (IllegalArgumentException _) {
            return null;
        }
    }
}
