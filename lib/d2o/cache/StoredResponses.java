package d2o.cache;

import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_ENCODING;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_RANGE;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;
import static io.netty.handler.codec.http.HttpHeaderNames.RANGE;

import d2o.cache.content.CachedContent;
import d2o.http.Body;
import d2o.http.ByteRange;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.loop.Loop;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Answers a request's conditions and range from a whole response (RFC 9111, 4.3.2). */
final class StoredResponses {
    private StoredResponses() {}

    /** Takes ownership of {@code fields}. Null if the content can no longer be read from its start. */
    static @Nullable Response answer(
            Loop loop, Request request, StoredHead head, Headers fields, CachedContent content) {
        Headers asked = request.headers();
        if (head.status == 200 && head.validators.isKnownTo(asked)) return notModified(fields);
        long length = content.length();
        if (request.isHead()) return new Response(head.status, fields, Body.omitted(length));

        List<ByteRange> ranges = head.status == 200 && length > 0 ? ranges(asked, head, length) : null;
        if (ranges != null && ranges.isEmpty()) {
            Headers refusal = fields.removeIf(name -> !Headers.same(name, CacheStatus.NAME));
            return new Response(416, refusal.add(CONTENT_RANGE, "bytes */" + length), Body.EMPTY);
        }
        // A server may answer any range with the whole, and few clients ask for several.
        ByteRange range = ranges != null && ranges.size() == 1 ? ranges.getFirst() : null;
        Body body = content.open(loop, range);
        if (body == null) return null;
        if (range == null) return new Response(head.status, fields, body);
        return new Response(206, fields.set(CONTENT_RANGE, range.contentRange(length)), body);
    }

    /** Takes ownership of the {@code fields} of a 200. */
    static Response notModified(Headers fields) {
        return new Response(304, fields.remove(CONTENT_TYPE).remove(CONTENT_ENCODING), Body.EMPTY);
    }

    private static @Nullable List<ByteRange> ranges(Headers request, StoredHead head, long length) {
        String header = request.get(RANGE);
        return header == null || !head.validators.allowsRange(request) ? null : ByteRange.parse(header, length);
    }
}
