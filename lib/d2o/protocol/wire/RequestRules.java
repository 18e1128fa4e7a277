package d2o.protocol.wire;

import d2o.core.CoreSettings;
import d2o.http.Authority;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Version;
import io.netty.handler.codec.http.HttpHeaderNames;
import org.jspecify.annotations.Nullable;

/** What every protocol demands of a request. A breach is thrown as a {@link Failure}. One for each connection. */
public final class RequestRules {
    public static final int MAX_FIELDS = 100;
    public static final int MAX_HEAD_BYTES = 417_792;

    private final Peer peer;

    /** Clients repeat themselves, so most requests need no parsing. */
    private String knownAuthority = "";

    public RequestRules(Peer peer) {
        this.peer = peer;
    }

    public static Failure malformed(String reason) {
        return Failure.client(400, "Bad Request: " + reason);
    }

    public static Failure tooLarge() {
        return Failure.client(413, "request entity is too large");
    }

    public static Failure timedOut() {
        return Failure.client(408, "the request's body did not arrive in time");
    }

    /** Stands, in logs and for routing, for a request that could not be understood. */
    public Request unreadable(String method, Version version) {
        return new Request(method, peer.connection().scheme(), "", Target.of("-"), version, new Headers(), Body.EMPTY);
    }

    /** A path with its query, or the {@code *} of OPTIONS. */
    public static Target target(String method, String raw) {
        if (!raw.startsWith("/") && !(raw.equals("*") && method.equals("OPTIONS"))) {
            throw malformed("the target must start with a slash");
        }
        for (int i = 0; i < raw.length(); i++) {
            char c = raw.charAt(i);
            if (c <= ' ' || c == 0x7f) throw malformed("the target holds a space or a control character");
            // A backend would cut the path short there, and serve one that no rule of ours has seen.
            if (c == '#') throw malformed("the target holds a fragment");
        }
        return Target.of(raw);
    }

    public String authority(CharSequence sent) {
        if (knownAuthority.contentEquals(sent)) return knownAuthority;
        if (sent.isEmpty()) return "";
        String text = sent.toString();
        Authority authority = Authority.parse(text);
        // Scripts build URLs from the host, and a client must not aim them at a local socket.
        if (authority == null || authority.unixPath() != null || !isPlainName(authority.host()))
            throw malformed("invalid host");
        knownAuthority = text;
        return text;
    }

    /** A name that a backend would decode, or that holds {@code ..} for a path made from it, is nobody's real name. */
    private static boolean isPlainName(String host) {
        return host.startsWith("[") || !(host.startsWith(".") || host.contains("..") || host.contains("%"));
    }

    public static void checkFieldCount(int count) {
        if (count > MAX_FIELDS) throw malformed("more than " + MAX_FIELDS + " header fields");
    }

    /** Why a well-formed request is turned away before its body is read; null if it is not. */
    public @Nullable Failure refusal(Request request) {
        if (request.hasBody() && request.body().length() > bodyLimit()) return tooLarge();
        if (request.headers().contains(HttpHeaderNames.EXPECT) && !expectsContinue(request.headers())) {
            return Failure.client(417, "unknown expectation");
        }
        return null;
    }

    public long bodyLimit() {
        return peer.setting(CoreSettings.LIMIT_REQUEST_BODY);
    }

    public static boolean expectsContinue(Headers headers) {
        return "100-continue".equalsIgnoreCase(headers.get(HttpHeaderNames.EXPECT));
    }
}
