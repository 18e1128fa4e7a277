package d2o.client;

import d2o.http.Headers;
import d2o.http.Request;
import org.jspecify.annotations.Nullable;

/** The rules for an outgoing request's head that hold on every protocol. */
final class RequestHeadRules {
    private RequestHeadRules() {}

    /** What would let this request be read as two; null if nothing. Header fields are checked where they enter. */
    static @Nullable String fault(Request request) {
        if (!Headers.isValidName(request.method())) return "method";
        if (!isOneWord(request.target().raw())) return "target";
        return isOneWord(host(request)) ? null : "authority";
    }

    static String host(Request request) {
        return request.authority().startsWith("[unix:") ? Client.UNIX_HOST : request.authority();
    }

    static boolean isConnect(Request request) {
        return request.method().equals("CONNECT");
    }

    /** Whether the request asks to take over its connection, which only HTTP/1.1 does here. */
    static boolean asksForTunnel(Request request) {
        return isConnect(request) || request.headers().contains("upgrade");
    }

    /** Whether the field is one that the client writes itself, from the authority and the body. */
    static boolean isComputed(CharSequence name) {
        return Headers.same(name, "host")
                || Headers.same(name, "content-length")
                || Headers.same(name, "transfer-encoding");
    }

    /** A method that expects content states a length even of zero (RFC 9110, 8.6). */
    static boolean statesLength(Request request, long length) {
        if (length != 0) return length > 0;
        return switch (request.method()) {
            case "POST", "PUT", "PATCH" -> true;
            default -> false;
        };
    }

    private static boolean isOneWord(String text) {
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c <= ' ' || c == 0x7f || c > 0xff) return false;
        }
        return !text.isEmpty();
    }
}
