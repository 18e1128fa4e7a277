package d2o.handler.esi;

import static io.netty.handler.codec.http.HttpHeaderNames.AGE;
import static io.netty.handler.codec.http.HttpHeaderNames.CACHE_CONTROL;
import static io.netty.handler.codec.http.HttpHeaderNames.EXPIRES;
import static io.netty.handler.codec.http.HttpHeaderNames.VARY;

import d2o.http.CacheControl;
import d2o.http.Headers;
import io.netty.util.AsciiString;
import java.util.List;

/** Makes the headers of a page from its template's, so that no cache keeps it longer or more widely than its parts. */
final class PageHeaders {
    /** These describe the template, or tell shared caches how to keep it. */
    private static final List<String> TEMPLATE_ONLY = List.of(
            "content-length",
            "content-encoding",
            "etag",
            "last-modified",
            "accept-ranges",
            "content-md5",
            "content-digest",
            "repr-digest",
            "expires",
            "surrogate-control",
            "surrogate-key",
            "edge-control",
            "x-accel-expires");

    /** Each of them only restricts a cache. */
    private static final List<String> KEPT_DIRECTIVES = List.of("must-revalidate", "no-transform");

    private final Headers headers;
    private final CacheControl template;
    private long maxAge;
    private boolean noCache;
    private boolean noStore;

    PageHeaders(Headers template) {
        this.headers = template.copy();
        this.template = CacheControl.of(template);
        this.maxAge = this.template.seconds("max-age");
        this.noCache = this.template.has("no-cache");
        this.noStore = this.template.has("no-store");
    }

    void noteFragment(Headers fragment) {
        if (noStore) return;
        CacheControl control = CacheControl.of(fragment);
        noStore = control.has("no-store");
        noCache |= control.has("no-cache");
        if (maxAge <= 0) return;
        // A fragment that says nothing about caching sets no limit.
        if (!control.isEmpty() || fragment.contains(EXPIRES)) {
            String age = fragment.get(AGE);
            long spent = age == null ? 0 : Math.max(0, CacheControl.parseSeconds(age));
            maxAge = Math.clamp(control.seconds("max-age") - spent, 0, maxAge);
        }
        if (!fragment.contains(VARY)) return;
        for (String name : fragment.tokens(VARY)) {
            if (!Headers.same(name, "accept-encoding")) headers.merge(VARY, name);
        }
    }

    /** The page stands in for one that could not be had, and the next may be better. */
    void noteFallback() {
        maxAge = Math.min(maxAge, 0);
    }

    /** @param allPartsKnown otherwise a part that is still to come may forbid anything */
    Headers finish(boolean allPartsKnown) {
        noStore |= !allPartsKnown;
        StringBuilder control = new StringBuilder("private");
        if (noStore) control.append(", no-store");
        if (noCache && !noStore) control.append(", no-cache");
        if (maxAge != CacheControl.ABSENT && !noStore)
            control.append(", max-age=").append(maxAge);
        for (String directive : KEPT_DIRECTIVES) {
            if (template.has(directive)) control.append(", ").append(directive);
        }
        // Nothing that comes later changes them.
        noStore = true;
        TEMPLATE_ONLY.forEach(headers::remove);
        return headers.removeIf(PageHeaders::isCacheControl).add(CACHE_CONTROL, control.toString());
    }

    /** Also {@code cdn-cache-control}, and the fields that address one CDN each (RFC 9213, 2). */
    private static boolean isCacheControl(CharSequence name) {
        int length = CACHE_CONTROL.length();
        return name.length() >= length
                && AsciiString.regionMatches(name, true, name.length() - length, CACHE_CONTROL, 0, length);
    }
}
