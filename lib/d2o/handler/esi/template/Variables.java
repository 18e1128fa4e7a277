package d2o.handler.esi.template;

import d2o.http.FieldNames;
import d2o.http.Request;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The values of the variables for one document of a page. They are the client's text, and are not escaped. */
public final class Variables {
    private static final Pattern ESCAPE = Pattern.compile("%(\\p{XDigit}{2})");
    private static final Pattern REFUSED = Pattern.compile("(?i);\\s*q=0(\\.0*)?$");
    private static final List<Pattern> VERSIONS =
            List.of(Pattern.compile("MSIE ([\\d.]+)"), Pattern.compile("/([\\d.]+)"));

    private final Request request;
    private final @Nullable Runnable onHiddenCookie;
    private @Nullable Map<String, String> cookies;
    private @Nullable Map<String, String> parameters;

    /** @param onHiddenCookie null if cookies may be read; otherwise they are empty, and it hears of each attempt */
    public Variables(Request request, @Nullable Runnable onHiddenCookie) {
        this.request = request;
        this.onHiddenCookie = onHiddenCookie;
    }

    /** Whether its value is {@code true} or {@code false}. */
    static boolean isBoolean(Variable variable) {
        return variable.key() != null && variable.name().equals("HTTP_ACCEPT_LANGUAGE");
    }

    /** Empty if it has none. */
    String valueOf(Variable variable) {
        String key = variable.key();
        return switch (variable.name()) {
            case "HTTP_COOKIE" -> cookie(key);
            case "QUERY_STRING" -> key == null ? request.target().query() : parameter(key);
            case "HTTP_ACCEPT_LANGUAGE" -> key == null ? header("accept-language") : String.valueOf(accepts(key));
            case "HTTP_USER_AGENT" -> key == null ? header("user-agent") : userAgent(key);
            case "HTTP_HOST" -> key == null ? request.authority() : "";
            case "HTTP_REFERER" -> key == null ? header("referer") : "";
            default -> "";
        };
    }

    private String header(String name) {
        return String.join(FieldNames.separator(name), request.headers().getAll(name));
    }

    private String cookie(@Nullable String name) {
        if (onHiddenCookie != null) {
            onHiddenCookie.run();
            return "";
        }
        if (name == null) return header("cookie");
        if (cookies == null) cookies = pairs(header("cookie"), ";");
        return cookies.getOrDefault(name, "");
    }

    private String parameter(String name) {
        if (parameters == null) parameters = pairs(request.target().query(), "&");
        return ESCAPE.matcher(parameters.getOrDefault(name, "").replace('+', ' '))
                .replaceAll(escape ->
                        Matcher.quoteReplacement(Character.toString(HexFormat.fromHexDigits(escape.group(1)))));
    }

    /** Of several pairs with one name, the first counts. */
    private static Map<String, String> pairs(String text, String separator) {
        Map<String, String> pairs = new HashMap<>();
        for (String pair : text.split(separator, -1)) {
            int equals = pair.indexOf('=');
            if (equals >= 0) pairs.putIfAbsent(pair.substring(0, equals).stripLeading(), pair.substring(equals + 1));
        }
        return pairs;
    }

    private boolean accepts(String language) {
        String wanted = language.toLowerCase(Locale.ROOT);
        for (String item : request.headers().tokens("accept-language")) {
            String range = item.split(";", 2)[0].strip().toLowerCase(Locale.ROOT);
            boolean matches = range.equals(wanted) || range.startsWith(wanted + "-");
            if (matches && !REFUSED.matcher(item).find()) return true;
        }
        return false;
    }

    /** The classes of ESI 1.0, which are those of 2001. */
    private String userAgent(String key) {
        String agent = header("user-agent");
        return switch (key) {
            case "browser" -> agent.contains("MSIE") ? "MSIE" : agent.contains("Mozilla") ? "MOZILLA" : "OTHER";
            case "os" -> operatingSystem(agent);
            case "version" -> version(agent);
            default -> "";
        };
    }

    private static String operatingSystem(String agent) {
        if (agent.contains("Win")) return "WIN";
        if (agent.contains("Mac")) return "MAC";
        return agent.contains("X11") || agent.contains("Linux") || agent.contains("BSD") ? "UNIX" : "OTHER";
    }

    private static String version(String agent) {
        for (Pattern pattern : VERSIONS) {
            Matcher version = pattern.matcher(agent);
            if (version.find()) return version.group(1);
        }
        return "";
    }
}
