package d2o.core;

import d2o.body.Spool;
import d2o.core.settings.Setting;
import d2o.core.settings.Settings;
import d2o.http.Failure;
import d2o.loop.Platform;
import d2o.net.TrustedProxies;
import d2o.os.Installation;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The settings that the core itself reads. */
public final class CoreSettings {
    public enum ServerHeader {
        ON,
        OFF,
        PRESERVE
    }

    /** Which clients get 1xx responses. */
    public enum Informational {
        ALL,
        NONE,
        EXCEPT_H1
    }

    public static final Setting<String> SERVER_NAME = Setting.withDefault("d2o/" + Installation.VERSION);
    public static final Setting<ServerHeader> SEND_SERVER_NAME = Setting.withDefault(ServerHeader.ON);
    public static final Setting<Informational> SEND_INFORMATIONAL = Setting.withDefault(Informational.EXCEPT_H1);
    public static final Setting<Long> LIMIT_REQUEST_BODY = Setting.withDefault(1L << 30);
    public static final Setting<Long> MAX_CLIENT_MEMORY =
            Setting.withDefault(Runtime.getRuntime().maxMemory() / 4);
    public static final Setting<Integer> MAX_DELEGATIONS = Setting.withDefault(5);
    public static final Setting<Integer> MAX_REPROCESSES = Setting.withDefault(5);
    public static final Setting<Boolean> STRICT_MATCH = Setting.withDefault(false);
    public static final Setting<Boolean> EMIT_REQUEST_ERRORS = Setting.withDefault(true);
    public static final Setting<Long> TEMP_BUFFER_THRESHOLD = Setting.withDefault(1L << 20);
    /** Zero for half of the space that is free. */
    public static final Setting<Long> TEMP_BUFFER_LIMIT = Setting.withDefault(0L);

    public static final Setting<Path> TEMP_BUFFER_PATH =
            Setting.withDefault(Path.of(System.getProperty("java.io.tmpdir")));

    public static final Setting<TrustedProxies> TRUSTED_PROXIES = Setting.withDefault(TrustedProxies.NONE);

    /** The request variables that a path starts with, as octets. */
    public static final Setting<Map<String, String>> VARIABLES = Setting.withDefault(Map.of());

    /** What a host's responses over TLS say about its other protocols; empty for nothing. */
    public static final Setting<String> ALT_SVC = Setting.withDefault("");

    public static final Setting<List<ExchangeObserver>> OBSERVERS = Setting.withDefault(List.of());

    /** Gets every client's request before the handlers of its path do. */
    public static final Setting<Handler> FRONT_HANDLER = Setting.withDefault(Exchange::next);

    /** Answers an internal redirect to a host that is not ours. */
    public static final Setting<Handler> REMOTE_HANDLER =
            Setting.withDefault(exchange -> exchange.fail(Failure.notFound()));

    /** A platform that was running before the config was known, and that the server's own is to extend. */
    public static final Setting<Optional<Platform>> BASE_PLATFORM = Setting.withDefault(Optional.empty());

    private CoreSettings() {}

    static Spool.Options spooling(Settings global) {
        return new Spool.Options(
                global.get(TEMP_BUFFER_THRESHOLD), global.get(TEMP_BUFFER_PATH), global.get(TEMP_BUFFER_LIMIT));
    }
}
