package d2o.upstream;

import static java.util.stream.Collectors.toUnmodifiableSet;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.http.Authority;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Url;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How an upstream's backends are probed.
 *
 * @param host null for the backend's own
 * @param statuses those that pass; empty for 200 to 399
 * @param fall how many probes in a row must fail to take a backend down
 * @param rise how many must pass to bring it back
 */
record HealthCheck(
        String path,
        @Nullable String host,
        Set<Integer> statuses,
        Duration interval,
        Duration timeout,
        int fall,
        int rise,
        boolean proxyProtocol) {

    static HealthCheck parse(Node node) {
        Attributes keys =
                node.attributes("path", "host", "status", "interval", "timeout", "fall", "rise", "proxy-protocol");
        return new HealthCheck(
                path(keys.require("path")),
                keys.get("host").map(HealthCheck::host).orElse(null),
                keys.get("status").stream()
                        .flatMap(list -> list.oneOrMany().stream())
                        .map(status -> status.intBetween(200, 599))
                        .collect(toUnmodifiableSet()),
                UpstreamOptions.seconds(keys, "interval", Duration.ofSeconds(2)),
                UpstreamOptions.seconds(keys, "timeout", Duration.ofSeconds(3)),
                UpstreamOptions.count(keys, "fall", 2),
                UpstreamOptions.count(keys, "rise", 2),
                keys.get("proxy-protocol").map(Node::flag).orElse(false));
    }

    Request requestTo(Url backend) {
        Url url = new Url(backend.scheme(), backend.authority(), path);
        Request request = Request.of("GET", url, new Headers().add("user-agent", "d2o-health-check"), Body.EMPTY);
        return host == null ? request : request.withAuthority(host);
    }

    boolean passes(int status) {
        return statuses.isEmpty() ? status < 400 : statuses.contains(status);
    }

    private static String path(Node node) {
        if (!node.text().matches("/[^\\x00-\\x20\\x7f#]*"))
            throw node.expected("a path that starts with a slash, with spaces escaped");
        return Octets.of(node.text());
    }

    private static String host(Node node) {
        if (Authority.parse(node.text()) == null) throw node.expected("a host, and perhaps a port");
        return node.text();
    }
}
