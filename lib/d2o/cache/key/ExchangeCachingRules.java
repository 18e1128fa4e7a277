package d2o.cache.key;

import static java.util.Objects.requireNonNullElse;

import d2o.cache.policy.Sharing;
import d2o.cache.policy.StoragePolicy;
import d2o.cache.purge.PurgeIndex;
import d2o.core.Exchange;
import d2o.core.attachment.ProxyOverride;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Target;
import java.util.List;
import java.util.stream.Stream;

/** Uses the cache on behalf of an exchange, whose key covers all that the scripts ahead of the cache have chosen. */
public class ExchangeCachingRules implements CachingRules {
    /** Origins build links and markup from these without saying so in {@code vary}. */
    private static final String[] ALWAYS_IN_KEY = {
        "x-forwarded-proto", "x-forwarded-host", "x-forwarded-port", "x-forwarded-prefix", "surrogate-capability"
    };

    /** The part of the cache that belongs to one path of one configured host. Its name is the same after a reload. */
    public record Partition(String name, Sharing sharing, ScriptHeaders scriptHeaders) {}

    protected final Exchange exchange;

    private final Partition partition;
    private final CacheOverride override;
    private final String originContext;

    /** @param originContext see {@link Fetcher#context} */
    public ExchangeCachingRules(Exchange exchange, Partition partition, String originContext) {
        this.exchange = exchange;
        this.partition = partition;
        this.override = CacheOverride.of(exchange);
        this.originContext = originContext;
    }

    @Override
    public final CacheKey key(Request request) {
        StringBuilder variant = new StringBuilder(0);
        if (!originContext.isEmpty()) CacheKey.describe(variant, "origin", "", originContext);
        for (String name : ALWAYS_IN_KEY) {
            if (!request.headers().contains(name)) continue;
            CacheKey.describe(
                    variant, "context", name, String.join(",", request.headers().getAll(name)));
        }
        describe(variant, "header", partition.scriptHeaders().chosen(request.headers(), exchange.clientHeaders()));
        ProxyOverride proxy = exchange.attachment(ProxyOverride.class);
        if (proxy != null) {
            if (proxy.backend() != null)
                CacheKey.describe(variant, "backend", "", proxy.backend().toString());
            describe(variant, "proxy-header", proxy.headers());
        }
        String target = requireNonNullElse(override.key(), request.target().raw());
        return new CacheKey(
                partition.name(),
                request.scheme(),
                request.authority(),
                target,
                variant.isEmpty() ? "" : variant.toString());
    }

    @Override
    public final StoragePolicy policy() {
        return new StoragePolicy(partition.sharing(), override.timeToLive());
    }

    /** After a rewrite, whoever purges may know either URL. */
    @Override
    public final List<String> purgeLabels(Request request) {
        String key = override.key();
        return Stream.of(
                        request.target(),
                        exchange.originalRequest().target(),
                        key != null && key.startsWith("/") ? Target.of(key) : request.target())
                .map(PurgeIndex::labelOf)
                .distinct()
                .toList();
    }

    @Override
    public final boolean bypasses() {
        return override.bypass();
    }

    @Override
    public final boolean facesClient() {
        return !exchange.isSubrequest();
    }

    private void describe(StringBuilder variant, String kind, Headers headers) {
        for (int i = 0; i < headers.size(); i++) {
            if (!isIgnored(headers.name(i))) CacheKey.describe(variant, kind, headers.name(i), headers.value(i));
        }
    }

    private boolean isIgnored(CharSequence name) {
        for (String ignored : override.ignoredHeaders()) {
            if (Headers.same(ignored, name)) return true;
        }
        return false;
    }
}
