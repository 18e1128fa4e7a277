package d2o.ruby.spec;

import d2o.client.Client;
import d2o.config.Feature;
import d2o.config.Scope;
import d2o.config.yaml.ConfigFile;
import d2o.core.CoreSettings;
import d2o.core.Handler;
import d2o.core.Router;
import d2o.core.Site;
import d2o.core.settings.Setting;
import d2o.http.Authority;
import d2o.http.Request;
import d2o.http.Response;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.os.Privileges;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/**
 * A config that runs for one spec, with Ruby runtimes of its own. It is never activated, so no probe and no timer
 * starts. Loading and closing it block, so do them off the loop.
 */
public final class LoadedConfig implements AutoCloseable {
    /**
     * What only the layers above know.
     *
     * @param routers gives the router for a port
     */
    public record Dialect(List<Feature> features, BiFunction<Site, Integer, Router> routers) {}

    /** What a spec adds to the {@code ENV} of its config's scripts. */
    public static final Setting<Map<String, String>> ENVIRONMENT = Setting.withDefault(Map.of());

    private final Dialect dialect;
    private final Site site;

    /** Throws a {@code ConfigError}. {@code stubs} answers in place of every backend. */
    public LoadedConfig(Path file, Map<String, String> environment, Dialect dialect, Platform platform, Handler stubs) {
        this.dialect = dialect;
        Scope global = new Scope(dialect.features());
        global.set(ENVIRONMENT, environment);
        global.set(Client.STAND_IN, Optional.of(origin -> new StubbedBackend(origin, stubs)));
        global.set(CoreSettings.EMIT_REQUEST_ERRORS, false); // The spec gets them with the response.
        this.site = ConfigFile.load(file, global, Privileges.OWN).build();
        try {
            site.services().start(platform);
            site.services().load(platform, () -> false);
        } catch (RuntimeException e) {
            site.services().close();
            throw e;
        }
    }

    /** Takes ownership of the request's body. {@code receiver} owns the response. */
    public SpecTransport transport(Loop loop, String client, Request request, Consumer<Response> receiver) {
        Authority asked = Authority.parse(request.authority());
        int port = asked == null ? Authority.defaultPort(request.scheme()) : asked.portFor(request.scheme());
        return new ConfigTransport(loop, dialect.routers().apply(site, port), client, port, request, receiver);
    }

    @Override
    public void close() {
        site.services().close();
    }
}
