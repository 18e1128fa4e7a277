package d2o.store;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.settings.Setting;
import d2o.dial.ClientTlsFiles;
import d2o.http.Octets;
import d2o.os.PrivilegedAction;
import d2o.os.Privileges;
import d2o.redis.RedisOptions;
import d2o.redis.RedisUrl;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The value of {@code store.redis}. */
public record RedisLocation(RedisUrl url, ClientTlsFiles tlsFiles, String prefix, Duration timeout) {
    public static final Setting<Optional<RedisLocation>> SETTING = Setting.withDefault(Optional.empty());

    private static final String PREFIX = "d2o:";
    private static final Duration TIMEOUT = Duration.ofSeconds(2);

    static RedisLocation parse(Node node, Scope scope) {
        if (node.isScalar()) return new RedisLocation(url(node), new ClientTlsFiles(null, null, null), PREFIX, TIMEOUT);
        Attributes keys = node.attributes("url", "prefix", "timeout", "ca-file", "certificate-file", "key-file");
        RedisUrl url = url(keys.require("url"));
        return new RedisLocation(
                url,
                new ClientTlsFiles(
                        tlsFile(keys, "ca-file", url, scope),
                        tlsFile(keys, "certificate-file", url, scope),
                        tlsFile(keys, "key-file", url, scope)),
                Octets.of(keys.get("prefix").map(Node::text).orElse(PREFIX)),
                keys.get("timeout").map(RedisLocation::timeout).orElse(TIMEOUT));
    }

    /** Reads the files. The largest value fits into the buffers beside the usual traffic. */
    public RedisOptions options(Privileges privileges, long maxValueBytes) {
        return new RedisOptions(
                url.address(),
                url.tls() ? tlsFiles.load(privileges) : null,
                Stream.of(url.user(), url.password()).filter(Objects::nonNull).toList(),
                url.db(),
                timeout,
                timeout,
                RedisOptions.DEFAULT_BUFFER_BYTES + maxValueBytes);
    }

    private static RedisUrl url(Node node) {
        try {
            return RedisUrl.parse(Octets.of(node.text()));
        } catch (IllegalArgumentException e) {
            throw node.error(String.valueOf(e.getMessage()));
        }
    }

    private static @Nullable Node tlsFile(Attributes keys, String name, RedisUrl url, Scope scope) {
        Node file = keys.get(name).orElse(null);
        if (file == null) return null;
        if (!url.tls()) throw file.error(name + " is for TLS").withHint("start the URL with rediss://");
        scope.declare(PrivilegedAction.toRead(file.path()));
        return file;
    }

    private static Duration timeout(Node node) {
        if (node.seconds().isZero()) throw node.expected("more than 0 seconds");
        return node.seconds();
    }
}
