package d2o.http;

/**
 * A request in either direction.
 *
 * @param authority the Host header or {@code :authority} as sent; empty if there was none
 * @param headers without {@code host}, {@code content-length} and {@code transfer-encoding}, which the authority and
 *     the body stand for
 * @param body {@link Body#EMPTY} if the request has none
 */
public record Request(
        String method, String scheme, String authority, Target target, Version version, Headers headers, Body body) {

    public static Request of(String method, Url url, Headers headers, Body body) {
        String authority = url.authority().toString();
        return new Request(method, url.scheme(), authority, Target.of(url.target()), Version.HTTP_1_1, headers, body);
    }

    public boolean isHead() {
        return method.equals("HEAD");
    }

    public boolean hasBody() {
        return !Body.EMPTY.equals(body);
    }

    /** The size of its head as HTTP/1 spells it. */
    public int headBytes() {
        int spelling = "  HTTP/1.1\r\nhost: \r\n".length();
        return method.length() + target.raw().length() + authority.length() + spelling + headers.spelledBytes();
    }

    /** Whether sending it twice has the effect of sending it once (RFC 9110, 9.2.2). */
    public boolean isIdempotent() {
        return switch (method) {
            case "GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE" -> true;
            default -> false;
        };
    }

    public Request withUrl(Url url) {
        String authority = url.authority().toString();
        return new Request(method, url.scheme(), authority, Target.of(url.target()), version, headers, body);
    }

    public Request withMethod(String method) {
        return new Request(method, scheme, authority, target, version, headers, body);
    }

    public Request withAuthority(String authority) {
        return new Request(method, scheme, authority, target, version, headers, body);
    }

    public Request withHeaders(Headers headers) {
        return new Request(method, scheme, authority, target, version, headers, body);
    }

    public Request withBody(Body body) {
        return new Request(method, scheme, authority, target, version, headers, body);
    }

    /** The request that follows a redirect with this status: only 307 and 308 keep the method and the body. */
    public Request redirectedTo(Url url, int status) {
        if (status == 307 || status == 308) return withUrl(url);
        return withUrl(url).withMethod(isHead() ? "HEAD" : "GET").withBody(Body.EMPTY);
    }
}
