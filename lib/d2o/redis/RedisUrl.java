package d2o.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.http.Authority;
import java.net.URLDecoder;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A {@code redis://} or {@code rediss://} URL. The user and the password are octets. */
public record RedisUrl(
        boolean tls,
        Authority address,
        @Nullable String user,
        @Nullable String password,
        int db) {
    private static final Pattern URL = Pattern.compile("(?<scheme>rediss?)://(?:(?<user>[^:@/]*):(?<password>.+)@)?"
            + "(?<address>\\[unix:[^]]+]|[^/@]+)(?:/(?<db>\\d{1,9})?)?");
    private static final String FORM =
            "expected a URL of the form redis://[[user]:password@]host[:port][/db], or rediss:// for TLS";
    private static final int DEFAULT_PORT = 6379;

    /** Throws an {@link IllegalArgumentException}, whose message leaves the URL out, as it may hold a password. */
    public static RedisUrl parse(String octets) {
        Matcher url = URL.matcher(octets);
        Authority address = url.matches() ? Authority.parse(url.group("address")) : null;
        if (address == null) throw new IllegalArgumentException(FORM);
        return new RedisUrl(
                url.group("scheme").equals("rediss"),
                address.port() < 0 ? new Authority(address.host(), DEFAULT_PORT) : address,
                decode(url.group("user")),
                decode(url.group("password")),
                url.group("db") == null ? 0 : Integer.parseInt(url.group("db")));
    }

    private static @Nullable String decode(@Nullable String part) {
        if (part == null || part.isEmpty()) return null;
        try {
            return URLDecoder.decode(part.replace("+", "%2B"), ISO_8859_1);
        } catch (IllegalArgumentException _) {
            throw new IllegalArgumentException("write a % in the user or the password as %25");
        }
    }

    @Override
    public String toString() {
        return (tls ? "rediss://" : "redis://") + address + "/" + db;
    }
}
