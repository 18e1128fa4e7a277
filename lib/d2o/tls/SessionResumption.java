package d2o.tls;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.settings.Setting;
import java.util.List;

/** The value of {@code ssl-session-resumption}. */
record SessionResumption(boolean byCache, boolean byTicket, int lifetimeSeconds) {
    static final Setting<SessionResumption> SETTING = Setting.withDefault(new SessionResumption(true, true, 3600));

    private static final String[] ATTRIBUTES = {
        "mode",
        "lifetime",
        "cache-store",
        "ticket-store",
        "ticket-file",
        "ticket-cipher",
        "ticket-hash",
        "memcached",
        "redis",
        "cache-memcached-num-threads",
        "cache-memcached-prefix",
        "cache-redis-prefix",
        "ticket-memcached-key",
        "ticket-redis-key"
    };

    static SessionResumption parse(Node node, Scope scope) {
        Attributes attributes = node.attributes(ATTRIBUTES);
        for (Node.Entry entry : node.entries()) {
            String name = entry.key().text();
            if (List.of("mode", "lifetime").contains(name) || entry.value().is("internal")) continue;
            scope.notice(
                    entry.key(),
                    "TLS sessions and ticket keys stay in this process: external stores and ticket settings are not supported");
        }
        String mode = attributes
                .get("mode")
                .map(word -> word.keyword("off", "cache", "ticket", "all"))
                .orElse("all");
        return new SessionResumption(
                mode.equals("cache") || mode.equals("all"),
                mode.equals("ticket") || mode.equals("all"),
                attributes
                        .get("lifetime")
                        .map(seconds -> seconds.intAtLeast(1))
                        .orElse(SETTING.defaultValue().lifetimeSeconds));
    }
}
