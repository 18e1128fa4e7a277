package d2o.handler.proxy;

import d2o.core.Exchange;
import d2o.core.settings.Settings;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Version;
import org.jspecify.annotations.Nullable;

/** Which requests may turn their connection into a tunnel to the backend. */
record TunnelRules(boolean webSockets, boolean all) {
    static TunnelRules from(Settings settings) {
        return new TunnelRules(settings.get(ProxyDirectives.WEBSOCKET), settings.get(ProxyDirectives.TUNNEL));
    }

    static boolean isConnect(Request request) {
        return request.method().equals("CONNECT");
    }

    /** What the client sends once the tunnel stands. In HTTP/2 that is the body of its CONNECT (RFC 9113, 8.5). */
    static @Nullable Body clientSide(Exchange exchange) {
        Request request = exchange.request();
        if (isConnect(request) && !request.version().isHttp1()) return request.body();
        return exchange.transport().takeUpgradedStream();
    }

    /**
     * Whether the request is relayed as a tunnel, and not as an ordinary one.
     *
     * @throws Failure if it can be neither
     */
    boolean admits(Request request) {
        if (isConnect(request)) {
            if (!all) throw Failure.client(405, "CONNECT is not allowed");
            return true;
        }
        if (!asksForUpgrade(request)) return false;
        // Relaying h2c would let the client speak to the backend past every rule of this config.
        if (request.headers().hasToken("upgrade", "h2c")) return false;
        if (all) return true;
        // A server is free to ignore an offer (RFC 9110, 7.8).
        return webSockets
                && request.headers().hasToken("upgrade", "websocket")
                && request.headers().tokens("upgrade").size() == 1;
    }

    private static boolean asksForUpgrade(Request request) {
        return request.version() == Version.HTTP_1_1
                && request.headers().contains("upgrade")
                && request.headers().hasToken("connection", "upgrade")
                && !request.hasBody();
    }
}
