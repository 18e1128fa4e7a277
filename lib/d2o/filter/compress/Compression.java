package d2o.filter.compress;

import static io.netty.handler.codec.http.HttpHeaderNames.ACCEPT_RANGES;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_ENCODING;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;
import static io.netty.handler.codec.http.HttpHeaderNames.ETAG;
import static io.netty.handler.codec.http.HttpHeaderNames.IF_NONE_MATCH;

import d2o.config.MimeTypes;
import d2o.core.Exchange;
import d2o.core.Filter;
import d2o.http.AcceptEncoding;
import d2o.http.Body;
import d2o.http.CacheControl;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.SharedContent;
import d2o.http.Version;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a response is compressed, and how.
 *
 * @param qualities in order of preference
 */
record Compression(Map<ContentCoding, Integer> qualities, long minimumSize, MimeTypes mimeTypes) implements Filter {
    private static final String HINT = "x-compress-hint";

    @Override
    public void filter(Exchange exchange, Response response, Consumer<Response> next) {
        Headers headers = response.headers();
        String hint = Objects.requireNonNullElse(headers.get(HINT), "auto").toLowerCase(Locale.ROOT);
        headers.remove(HINT);
        boolean namesCoding = hint.equals("gzip") || hint.equals("br") || hint.equals("zstd");
        boolean wanted = namesCoding || hint.equals("on") || (!hint.equals("off") && isWorthwhile(response));
        // The page would only have to inflate a fragment again.
        if (!wanted || !hasVariants(response) || exchange.routing().isFragment()) {
            next.accept(response);
            return;
        }
        AcceptEncoding.vary(headers);
        Request request = exchange.request();
        if (response.status() == 304) confirmWeakEtag(request.headers(), headers);
        boolean hasContent = response.status() == 200 && !request.isHead();
        if (hasContent && request.version() != Version.HTTP_1_0) {
            AcceptEncoding accepted = new AcceptEncoding(request.headers());
            for (Map.Entry<ContentCoding, Integer> offer : qualities.entrySet()) {
                String token = offer.getKey().token();
                if (!accepted.allows(token) || (namesCoding && !hint.equals(token))) continue;
                next.accept(compress(exchange, response, offer.getKey(), offer.getValue()));
                return;
            }
        }
        next.accept(response);
    }

    /** Whether this is, or stands for, content that another request could get compressed. */
    private static boolean hasVariants(Response response) {
        int status = response.status();
        return (status == 200 || status == 206 || status == 304)
                && !response.headers().contains(CONTENT_ENCODING)
                && !CacheControl.of(response.headers()).has("no-transform");
    }

    /** A 206 or 304 does not tell the size, nor always the type, and then gets the benefit of the doubt. */
    private boolean isWorthwhile(Response response) {
        String type = response.headers().get(CONTENT_TYPE);
        if (response.status() != 200) {
            return type == null || type.startsWith("multipart/byteranges") || mimeTypes.isCompressible(type);
        }
        long length = response.body().length();
        return (length == Body.UNKNOWN_LENGTH || length >= minimumSize) && mimeTypes.isCompressible(type);
    }

    /** A cache matches a 304 to what it holds by the tag, which was weakened if it holds a compressed copy. */
    private static void confirmWeakEtag(Headers request, Headers response) {
        String etag = response.get(ETAG);
        if (etag != null && request.tokens(IF_NONE_MATCH).contains("W/" + etag)) response.set(ETAG, "W/" + etag);
    }

    private static Response compress(Exchange exchange, Response response, ContentCoding coding, int quality) {
        Body body = encode(exchange, response.body(), coding, quality);
        if (body == null) return response;
        Headers headers =
                response.headers().add(CONTENT_ENCODING, coding.token()).set(ACCEPT_RANGES, "none");
        String etag = headers.get(ETAG);
        if (etag != null && !etag.startsWith("W/")) headers.set(ETAG, "W/" + etag);
        return response.withBody(body);
    }

    /** Takes ownership of {@code source}, unless it returns null. */
    private static @Nullable Body encode(Exchange exchange, Body source, ContentCoding coding, int quality) {
        SharedContent cached = source.shared();
        Form form = new Form(coding, quality);
        if (cached != null && cached.derived(form) instanceof byte[] bytes) {
            source.close(null);
            return cached.bodyOf(bytes);
        }
        // An encoder takes more memory than all else that a response holds.
        if (exchange.loop().memory().isTight()) return null;
        Body compressed = new CompressedBody(exchange, source, coding, quality);
        if (cached == null) return compressed;
        return new RecordedBody(compressed, exchange.memory(), bytes -> cached.keep(form, bytes, bytes.length));
    }

    /** The key under which a cached response keeps one compressed form. */
    private record Form(ContentCoding coding, int quality) {}
}
