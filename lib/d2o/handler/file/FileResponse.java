package d2o.handler.file;

import static io.netty.handler.codec.http.HttpHeaderNames.ACCEPT_RANGES;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_ENCODING;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_RANGE;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;
import static io.netty.handler.codec.http.HttpHeaderNames.ETAG;
import static io.netty.handler.codec.http.HttpHeaderNames.LAST_MODIFIED;
import static io.netty.handler.codec.http.HttpHeaderNames.RANGE;
import static io.netty.handler.codec.http.HttpHeaderValues.BYTES;

import d2o.body.JoinedBody;
import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.ByteRange;
import d2o.http.Headers;
import d2o.http.Response;
import d2o.http.Validators;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Makes the response for an open file, which it borrows, as the request's conditions and ranges demand. */
record FileResponse(Exchange exchange, OpenFile file, Variant variant, CharSequence type, boolean sendsEtag) {
    Response make() {
        Headers request = exchange.request().headers();
        Validators validators = file.validators();
        if (validators.failsPrecondition(request)) return exchange.error(412, "precondition failed");

        Headers headers = new Headers().add(LAST_MODIFIED, validators.lastModified());
        if (sendsEtag) headers.add(ETAG, variant.inflated() ? "W/" + validators.etag() : validators.etag());
        if (validators.isKnownTo(request)) return new Response(304, headers.remove(LAST_MODIFIED), Body.EMPTY);

        if (variant.inflated()) {
            return new Response(200, headers.add(CONTENT_TYPE, type), new GunzippedFile(exchange.loop(), file.name()));
        }
        if (variant.coding() != null) headers.add(CONTENT_ENCODING, variant.coding());
        List<ByteRange> ranges = ranges(request);
        if (ranges == null) {
            headers.add(ACCEPT_RANGES, BYTES);
            return new Response(200, headers.add(CONTENT_TYPE, type), file.body(exchange.loop(), 0, file.size()));
        }
        return switch (ranges.size()) {
            case 0 ->
                exchange.error(416, "requested range not satisfiable").header(CONTENT_RANGE, "bytes */" + file.size());
            case 1 -> onePart(headers, ranges.getFirst());
            default -> manyParts(headers, ranges);
        };
    }

    /** Null for the whole file. */
    private @Nullable List<ByteRange> ranges(Headers request) {
        String header = request.get(RANGE);
        if (header == null || !file.validators().allowsRange(request)) return null;
        List<ByteRange> ranges = ByteRange.parse(header, file.size());
        // A content coding would seem to cover the multipart framing too.
        return ranges != null && ranges.size() > 1 && variant.coding() != null ? null : ranges;
    }

    private Response onePart(Headers headers, ByteRange range) {
        headers.add(CONTENT_TYPE, type).add(CONTENT_RANGE, range.contentRange(file.size()));
        return new Response(206, headers, body(range));
    }

    private Response manyParts(Headers headers, List<ByteRange> ranges) {
        String boundary = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
        List<Body> parts = new ArrayList<>();
        for (ByteRange range : ranges) {
            parts.add(Body.of("%s--%s\r\nContent-Type: %s\r\nContent-Range: %s\r\n\r\n"
                    .formatted(parts.isEmpty() ? "" : "\r\n", boundary, type, range.contentRange(file.size()))));
            parts.add(body(range));
        }
        parts.add(Body.of("\r\n--" + boundary + "--\r\n"));
        headers.add(CONTENT_TYPE, "multipart/byteranges; boundary=" + boundary);
        return new Response(206, headers, new JoinedBody(parts));
    }

    private Body body(ByteRange range) {
        return file.body(exchange.loop(), range.first(), range.length());
    }
}
