package d2o.config;

import d2o.core.Filter;
import d2o.core.Handler;
import d2o.core.Host;
import d2o.core.Route;
import d2o.core.Site;
import d2o.core.service.Services;
import d2o.core.settings.Setting;
import d2o.core.settings.Settings;
import d2o.http.Authority;
import d2o.http.Octets;
import d2o.os.PrivilegedAction;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One level of a config while it is being built. Every front end fills a tree of these, then calls {@link #build}. */
public final class Scope {
    private final @Nullable Scope parent;
    private final Level level;
    private final String location;
    private final List<Feature> features;
    private final DirectiveRegistry directives;
    private final Services services;
    private final Map<String, String> notices;
    private final Set<PrivilegedAction> privilegedActions;
    private final Map<Authority, Scope> hosts = new LinkedHashMap<>();
    private final Map<String, Scope> paths = new LinkedHashMap<>();
    private final List<Handler> handlers = new ArrayList<>();
    private final HandlerChain chain = new HandlerChain();
    private Settings own = Settings.DEFAULTS;

    /** The global scope of a new config. */
    public Scope(List<Feature> features) {
        this.parent = null;
        this.level = Level.GLOBAL;
        this.location = "";
        this.features = features;
        this.directives = new DirectiveRegistry(features);
        this.services = new Services();
        this.notices = new LinkedHashMap<>();
        this.privilegedActions = new LinkedHashSet<>();
    }

    private Scope(Scope parent, Level level, String key) {
        this.parent = parent;
        this.level = level;
        this.location = parent.location + key;
        this.features = parent.features;
        this.directives = parent.directives;
        this.services = parent.services;
        this.notices = parent.notices;
        this.privilegedActions = parent.privilegedActions;
    }

    public Level level() {
        return level;
    }

    /** The keys of its host and its path, such as {@code example.com:443/api}. It is the same after a reload. */
    public String location() {
        return location;
    }

    public Scope global() {
        return parent == null ? this : parent.global();
    }

    public List<Feature> features() {
        return features;
    }

    public Services services() {
        return services;
    }

    /** Runs the directives of a mapping here, phase by phase. Throws a {@link ConfigError} that names the one at fault. */
    public void apply(List<Node.Entry> entries) {
        directives.apply(entries, this);
    }

    /** The scope of a host, made at the first call. */
    public Scope host(Authority name) {
        return hosts.computeIfAbsent(name, _ -> new Scope(this, Level.HOST, name.toString()));
    }

    public List<Scope> hosts() {
        return List.copyOf(hosts.values());
    }

    public List<Authority> hostNames() {
        return List.copyOf(hosts.keySet());
    }

    public boolean hasHost(Authority name) {
        return hosts.containsKey(name);
    }

    /** The scope of a path, made at the first call. */
    public Scope path(String key) {
        return paths.computeIfAbsent(key, _ -> new Scope(this, Level.PATH, key));
    }

    boolean hasPath(String key) {
        return paths.containsKey(key);
    }

    /** A scope for {@code file.custom-handler}. It is not built: the caller takes its {@link #handlers}. */
    public Scope extension() {
        return new Scope(this, Level.EXTENSION, "");
    }

    /** The values in force here: this level's, or else inherited. */
    public Settings settings() {
        return parent == null ? own : parent.settings().overriddenBy(own);
    }

    public <T> T get(Setting<T> setting) {
        return parent == null || own.isSet(setting) ? own.get(setting) : parent.get(setting);
    }

    public <T> void set(Setting<T> setting, T value) {
        own = own.with(setting, value);
    }

    /** Adds to a list that accumulates, outer levels first. */
    public <T> void append(Setting<List<T>> setting, T item) {
        set(setting, Stream.concat(get(setting).stream(), Stream.of(item)).toList());
    }

    /** As {@link #append}, but also reaches the inner levels that have extended the list already. */
    public <T> void appendThroughout(Setting<List<T>> setting, T item) {
        append(setting, item);
        inner().forEach(scope -> scope.appendWhereSet(setting, item));
    }

    private <T> void appendWhereSet(Setting<List<T>> setting, T item) {
        if (own.isSet(setting)) append(setting, item);
        inner().forEach(scope -> scope.appendWhereSet(setting, item));
    }

    private Stream<Scope> inner() {
        return Stream.concat(hosts.values().stream(), paths.values().stream());
    }

    public void addHandler(Handler handler) {
        handlers.add(handler);
    }

    public List<Handler> handlers() {
        return List.copyOf(handlers);
    }

    /** Whether no handler follows this one, be it from a directive or from an embedding program. */
    public boolean endsWith(Handler handler) {
        return !handlers.isEmpty() && handlers.getLast().equals(handler);
    }

    /** Complete once all of this level's directives have run. */
    public HandlerChain chain() {
        return chain;
    }

    /** Tells the user something that is not an error. The same message is given only once. */
    public void notice(Node where, String message) {
        notices.putIfAbsent(
                message, where.position().file() + ":" + where.position().line() + ": " + message);
    }

    public List<String> notices() {
        return List.copyOf(notices.values());
    }

    /** Declares what the config may have to open as root. See {@link d2o.os.Privileges}. */
    public void declare(PrivilegedAction action) {
        privilegedActions.add(action);
    }

    public List<PrivilegedAction> privilegedActions() {
        return List.copyOf(privilegedActions);
    }

    /** Compiles the tree below this global scope. */
    public Site build() {
        features.forEach(feature -> feature.finisher().accept(this));
        List<Host> built = hosts.entrySet().stream()
                .map(host -> host.getValue().buildHost(host.getKey()))
                .toList();
        return new Site(settings(), built, buildHost(new Authority("default", -1)), services);
    }

    private Host buildHost(Authority name) {
        List<Route> routes = paths.entrySet().stream()
                .map(path -> path.getValue().buildRoute(Octets.of(path.getKey())))
                .toList();
        return new Host(name, settings(), routes, buildRoute("/"));
    }

    private Route buildRoute(String key) {
        List<String> names = handlers.stream().map(chain::directiveOf).toList();
        return new Route(key, settings(), handlers(), buildFilters(), names);
    }

    /** The filters that this level's settings ask for. */
    public List<Filter> buildFilters() {
        return features.stream()
                .flatMap(feature -> feature.filter().apply(this).stream())
                .toList();
    }
}
