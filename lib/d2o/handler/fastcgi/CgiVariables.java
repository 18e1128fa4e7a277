package d2o.handler.fastcgi;

import d2o.core.Connection;
import d2o.core.CoreSettings;
import d2o.core.Exchange;
import d2o.core.attachment.ScriptFile;
import d2o.http.FieldNames;
import d2o.http.Request;
import d2o.http.Target;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Describes a request in the variables of CGI (RFC 3875, 4.1), as octets.
 *
 * @param documentRoot empty if there is none
 * @param showsDelegatedUri whether the host and the URI are those after an internal redirect
 */
record CgiVariables(String documentRoot, boolean showsDelegatedUri) {
    /** @param request the exchange's, or one made from it, with a body of known length */
    Map<String, String> of(Exchange exchange, Request request, @Nullable ScriptFile script) {
        Request shown = showsDelegatedUri ? request : exchange.originalRequest();
        Map<String, String> params = new LinkedHashMap<>();
        request.headers().forEach((name, value) -> addHeader(params, name.toString(), value.toString()));
        if (request.hasBody())
            params.put("CONTENT_LENGTH", Long.toString(request.body().length()));
        params.put("GATEWAY_INTERFACE", "CGI/1.1");
        params.put("REQUEST_METHOD", request.method());
        params.put("REQUEST_SCHEME", request.scheme());
        params.put("REQUEST_URI", shown.target().raw());
        params.put("QUERY_STRING", request.target().query());
        params.put("HTTP_HOST", shown.authority().isEmpty() ? request.authority() : shown.authority());
        params.put("SERVER_NAME", exchange.host().name().host());
        params.put("SERVER_PROTOCOL", request.version().text());
        params.put("SERVER_SOFTWARE", exchange.site().settings().get(CoreSettings.SERVER_NAME));
        if (request.scheme().equals("https")) params.put("HTTPS", "on");
        addAddress(params, "SERVER", exchange.connection().local());
        addAddress(params, "REMOTE", exchange.connection().remote());
        addPaths(params, script, script == null ? request.target().path() : script.pathInfo());
        params.putAll(exchange.variables());
        return params;
    }

    /** What the application learns that the current request does not hold: variables, and the URL before a rewrite. */
    String beyondRequest(Exchange exchange) {
        StringBuilder text = new StringBuilder();
        exchange.variables().forEach((name, value) -> text.append(name + "=" + value.length() + ":" + value));
        if (!showsDelegatedUri) {
            Request first = exchange.originalRequest();
            Request current = exchange.request();
            if (!first.authority().equals(current.authority())) text.append(" host " + first.authority());
            if (!first.target().raw().equals(current.target().raw())) text.append(" uri " + first.target());
        }
        return text.toString();
    }

    private void addPaths(Map<String, String> params, @Nullable ScriptFile script, String pathInfo) {
        params.put("SCRIPT_NAME", script == null ? "" : script.name());
        if (script != null) params.put("SCRIPT_FILENAME", script.fileName());
        if (!pathInfo.isEmpty()) params.put("PATH_INFO", pathInfo);
        if (documentRoot.isEmpty()) return;
        params.put("DOCUMENT_ROOT", documentRoot);
        if (!pathInfo.isEmpty()) params.put("PATH_TRANSLATED", Target.join(documentRoot, pathInfo));
    }

    private static void addHeader(Map<String, String> params, String header, String value) {
        // Any other character could turn into an underscore, and so pose as a header that a proxy in front vouches for.
        if (!FieldNames.isPlain(header)) return;
        String name = FieldNames.cgiVariable(header);
        switch (name) {
            case "HTTP_PROXY" -> {} // Programs take it for the proxy that they are to use.
            case "CONTENT_TYPE" -> params.put(name, value);
            case "HTTP_COOKIE" -> params.merge(name, value, (first, next) -> first + ";" + next);
            default -> params.merge(name, value, (first, next) -> first + ", " + next);
        }
    }

    private static void addAddress(Map<String, String> params, String side, Connection.@Nullable Address address) {
        if (address == null) return;
        params.put(side + "_ADDR", address.host());
        params.put(side + "_PORT", Integer.toString(address.port()));
    }
}
