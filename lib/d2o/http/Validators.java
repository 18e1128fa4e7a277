package d2o.http;

import static io.netty.handler.codec.http.HttpHeaderNames.IF_MATCH;
import static io.netty.handler.codec.http.HttpHeaderNames.IF_MODIFIED_SINCE;
import static io.netty.handler.codec.http.HttpHeaderNames.IF_NONE_MATCH;
import static io.netty.handler.codec.http.HttpHeaderNames.IF_RANGE;
import static io.netty.handler.codec.http.HttpHeaderNames.IF_UNMODIFIED_SINCE;
import static java.util.Objects.requireNonNullElse;

import io.netty.handler.codec.DateFormatter;
import io.netty.util.AsciiString;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.OptionalLong;

/**
 * How a client names a version of a file or a stored response, and the conditions that it can put on it (RFC 9110, 13).
 *
 * @param etag empty if there is none, as is {@code lastModified}
 */
public record Validators(AsciiString etag, AsciiString lastModified, long modifiedSecond) {
    public static Validators of(Instant modified, long size) {
        long second = modified.getEpochSecond();
        return new Validators(
                AsciiString.cached("\"%08x-%x\"".formatted(second, size)),
                AsciiString.cached(DateFormatter.format(Date.from(modified))),
                second);
    }

    /** Without {@code last-modified}, the date of the response stands in for it (RFC 9111, 4.3.2). */
    public static Validators of(Headers response) {
        String modified = response.get("last-modified");
        return new Validators(
                AsciiString.cached(requireNonNullElse(response.get("etag"), "")),
                AsciiString.cached(requireNonNullElse(modified, "")),
                HttpDates.seconds(modified == null ? response.get("date") : modified)
                        .orElse(Long.MAX_VALUE));
    }

    /** Whether {@code tag} names this version, if perhaps in other bytes. */
    public boolean matchesWeakly(String tag) {
        return !etag.isEmpty() && opaquePart(tag).equals(opaquePart(etag.toString()));
    }

    /** Whether the client wanted another version, which calls for a 412. */
    public boolean failsPrecondition(Headers request) {
        if (request.contains(IF_MATCH)) {
            List<String> tags = request.tokens(IF_MATCH);
            return !tags.contains("*") && !tags.contains(etag.toString());
        }
        return modifiedSecond
                > HttpDates.seconds(request.get(IF_UNMODIFIED_SINCE)).orElse(Long.MAX_VALUE);
    }

    /** Whether the client has this version, which calls for a 304. */
    public boolean isKnownTo(Headers request) {
        if (request.contains(IF_NONE_MATCH)) {
            List<String> tags = request.tokens(IF_NONE_MATCH);
            return tags.contains("*") || tags.stream().anyMatch(this::matchesWeakly);
        }
        return modifiedSecond
                <= HttpDates.seconds(request.get(IF_MODIFIED_SINCE)).orElse(Long.MIN_VALUE);
    }

    /** Whether a range of this version fits the rest that the client holds. */
    public boolean allowsRange(Headers request) {
        String condition = request.get(IF_RANGE);
        return condition == null
                || (etag.startsWith("\"") && etag.contentEquals(condition))
                || (!lastModified.isEmpty() && HttpDates.seconds(condition).equals(OptionalLong.of(modifiedSecond)));
    }

    private static String opaquePart(String tag) {
        return tag.startsWith("W/") ? tag.substring(2) : tag;
    }
}
