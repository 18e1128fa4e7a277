package d2o.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.core.Setting;
import d2o.http.Authority;
import d2o.http.Octets;
import d2o.redis.RedisOptions;
import java.net.URLDecoder;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The value of {@code store.redis}. */
public record RedisLocation(RedisOptions options, String prefix) {
    public static final Setting<Optional<RedisLocation>> SETTING = Setting.withDefault(Optional.empty());

    private static final Pattern URL = Pattern.compile(
            "redis://(?:(?<user>[^:@/]*):(?<password>.+)@)?(?<address>\\[unix:[^]]+]|[^/@]+)(?:/(?<db>\\d{1,9})?)?");
    private static final String FORM = "expected a URL of the form redis://[[user]:password@]host[:port][/db]";
    private static final int PORT = 6379;
    private static final String PREFIX = "d2o:";
    private static final Duration TIMEOUT = Duration.ofSeconds(2);

    public static RedisLocation parse(Node node) {
        if (node.isScalar()) return new RedisLocation(options(node, TIMEOUT), PREFIX);
        Attributes keys = node.attributes("url", "prefix", "timeout");
        Duration timeout = keys.get("timeout").map(RedisLocation::timeout).orElse(TIMEOUT);
        String prefix = keys.get("prefix").map(Node::text).orElse(PREFIX);
        return new RedisLocation(options(keys.require("url"), timeout), Octets.of(prefix));
    }

    private static Duration timeout(Node node) {
        if (node.seconds().isZero()) throw node.expected("more than 0 seconds");
        return node.seconds();
    }

    private static RedisOptions options(Node node, Duration timeout) {
        Matcher url = URL.matcher(Octets.of(node.text()));
        Authority address = url.matches() ? Authority.parse(url.group("address")) : null;
        if (address == null) throw node.error(FORM);
        if (address.port() < 0) address = new Authority(address.host(), PORT);
        int db = url.group("db") == null ? 0 : Integer.parseInt(url.group("db"));
        return new RedisOptions(address, credentials(node, url), db, timeout, timeout);
    }

    private static List<String> credentials(Node node, Matcher url) {
        try {
            return Stream.of(url.group("user"), url.group("password"))
                    .filter(part -> part != null && !part.isEmpty())
                    .map(part -> URLDecoder.decode(part.replace("+", "%2B"), ISO_8859_1))
                    .toList();
        } catch (IllegalArgumentException _) {
            throw node.error("write a % in the user or the password as %25");
        }
    }
}
