package d2o.handler.proxy;

import d2o.config.HeaderRules;
import d2o.core.Connection;
import d2o.core.CoreSettings;
import d2o.core.CoreSettings.ServerHeader;
import d2o.core.Exchange;
import d2o.core.ForwardedHeaders;
import d2o.core.attachment.ProxyOverride;
import d2o.core.settings.Settings;
import d2o.handler.proxy.ProxyDirectives.Expect;
import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Target;
import d2o.http.Version;
import org.jspecify.annotations.Nullable;

/** How a message changes as it passes through the proxy. */
final class ForwardingRules {
    private static final String PROTO = "x-forwarded-proto";

    private final boolean ownBackend;
    private final boolean preserveHost;
    private final boolean emitsFor;
    private final boolean preservesProto;
    private final boolean emitsVia;
    private final boolean keepsServerName;
    private final boolean forwardsClose;
    private final Expect expect;
    private final HeaderRules rules;

    /** @param ownBackend false for a host that an internal redirect names, which must not get what is meant for ours */
    ForwardingRules(Settings settings, boolean ownBackend) {
        this.ownBackend = ownBackend;
        this.preserveHost = ownBackend && settings.get(ProxyDirectives.PRESERVE_HOST);
        this.rules = ownBackend ? settings.get(ProxyDirectives.HEADER_RULES) : HeaderRules.NONE;
        this.expect = settings.get(ProxyDirectives.EXPECT);
        this.forwardsClose = settings.get(ProxyDirectives.FORWARD_CLOSE);
        this.emitsFor = settings.get(ProxyDirectives.EMIT_FORWARDED);
        this.preservesProto = settings.get(ProxyDirectives.PRESERVE_FORWARDED_PROTO);
        this.emitsVia = settings.get(ProxyDirectives.EMIT_VIA);
        this.keepsServerName = settings.get(CoreSettings.SEND_SERVER_NAME) == ServerHeader.PRESERVE;
    }

    /** What a backend is to be sent for {@code incoming}. Its authority is empty where it is to be the backend's. */
    Request request(
            Exchange exchange, Request incoming, Target target, @Nullable ProxyOverride override, boolean tunnel) {
        Headers headers = headers(exchange, incoming);
        if (ownBackend && override != null) replace(headers, override.headers());
        String upgrade = tunnel ? incoming.headers().get("upgrade") : null;
        if (upgrade != null) headers.add("connection", "upgrade").add("upgrade", upgrade);
        String authority = headers.get("host"); // The config or a script has set it.
        if (authority == null) authority = preserveHost || TunnelRules.isConnect(incoming) ? incoming.authority() : "";
        return new Request(
                incoming.method(), incoming.scheme(), authority, target, Version.HTTP_1_1, headers, incoming.body());
    }

    boolean rewritesLocation() {
        return ownBackend;
    }

    void editHints(Headers headers) {
        headers.removeHopByHop();
        if (!keepsServerName) headers.remove("server");
    }

    void editResponse(Response response) {
        Headers headers = response.headers();
        String upgrade = response.status() == 101 ? headers.get("upgrade") : null;
        boolean closes = forwardsClose && headers.hasToken("connection", "close");
        editHints(headers);
        if (upgrade != null) headers.add("upgrade", upgrade);
        if (closes) headers.add("connection", "close");
    }

    private Headers headers(Exchange exchange, Request request) {
        Headers incoming = request.headers();
        Headers headers =
                FieldNames.removeAliases(incoming.copy()).removeHopByHop().removeIf(ForwardingRules::endsHere);
        headers.joinLines("cookie");
        String proto = headers.contains(PROTO) ? null : proto(exchange);
        if (proto != null) headers.add(PROTO, proto);
        Connection.Address peer = exchange.connection().remote();
        if (emitsFor && peer != null)
            headers.add("x-forwarded-for", peer.host()).joinLines("x-forwarded-for");
        if (emitsVia) headers.add("via", via(exchange)).joinLines("via");
        if (incoming.hasToken("te", "trailers")) headers.add("te", "trailers");
        if (asksToContinue(request)) headers.add("expect", "100-continue");

        rules.applyToRequest(headers);
        return headers;
    }

    /** What to say if neither a trusted proxy nor a script has stated the scheme. */
    private @Nullable String proto(Exchange exchange) {
        if (!preservesProto) return emitsFor ? exchange.connection().scheme() : null;
        // The directive asks for the word of any peer, which was dropped on the way in.
        String claimed = exchange.originalRequest().headers().get(PROTO);
        return claimed == null || ForwardedHeaders.isFromTrustedProxy(exchange) ? null : claimed;
    }

    private boolean asksToContinue(Request request) {
        return switch (expect) {
            case OFF -> false;
            case ON -> request.hasBody();
            case FORWARD -> request.hasBody() && request.headers().contains("expect");
        };
    }

    private static boolean endsHere(CharSequence name) {
        return FieldNames.alike(name, "proxy-authorization")
                || Headers.same(name, "proxy-authenticate")
                || Headers.same(name, "expect");
    }

    private static String via(Exchange exchange) {
        Request original = exchange.originalRequest();
        String name = original.authority().isEmpty() ? exchange.host().name().toString() : original.authority();
        return original.version().text().substring("HTTP/".length()) + " " + name;
    }

    private static void replace(Headers headers, Headers replacements) {
        replacements.forEach((replaced, _) -> headers.removeIf(name -> FieldNames.alike(name, replaced)));
        replacements.forEach((name, value) -> {
            if (!value.isEmpty()) headers.add(name, value);
        });
    }
}
