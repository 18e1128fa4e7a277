package d2o.ruby.rack;

import d2o.core.Connection;
import d2o.core.CoreSettings;
import d2o.http.FieldNames;
import d2o.http.PlainPath;
import d2o.http.Target;
import d2o.ruby.interop.RubyStrings;
import d2o.ruby.patch.LazyHash;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.jcodings.specific.UTF8Encoding;
import org.jruby.Ruby;
import org.jruby.RubyArray;
import org.jruby.RubyHash;
import org.jruby.RubyString;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;
import org.jspecify.annotations.Nullable;

/** The keys that every env of one runtime has, and where their values come from. Values are fresh, as scripts modify them. */
final class EnvEntries {
    /** Gives null for a request that lacks the entry. */
    interface Source {
        @Nullable
        IRubyObject valueIn(RackEnv env);
    }

    /** Clients choose header names, so only this many get their key remembered. */
    private static final int CACHED_KEYS = 512;

    /** The entries before the headers. A request's variables, such as those of {@code setenv}, replace them. */
    final Map<RubyString, Source> leading = new LinkedHashMap<>();

    /** The entries after the headers and the variables, which nothing replaces. */
    final Map<RubyString, Source> trailing = new LinkedHashMap<>();

    final RubyString responseFinished;
    final boolean lazy;

    private final Ruby runtime;
    private final RackDialect dialect;
    private final Map<String, RubyString> headerKeys = new ConcurrentHashMap<>();

    EnvEntries(Ruby runtime, RackDialect dialect) {
        this.runtime = runtime;
        this.dialect = dialect;
        this.responseFinished = key("rack.response_finished");
        this.lazy = LazyHash.isSupported(runtime);
        defineLeading();
        defineTrailing();
    }

    /** Entries that are the same for every request. Only for use before the first one. */
    void addConstants(ThreadContext context, RubyHash entries) {
        entries.visitAll(context, (_, _, name, value, _) -> leading.put(key(name.asJavaString()), _ -> value));
    }

    RubyString headerKey(String name) {
        RubyString key = headerKeys.get(name);
        if (key != null) return key;
        key = key(FieldNames.cgiVariable(name));
        if (name.length() <= 64 && headerKeys.size() < CACHED_KEYS) headerKeys.put(name, key);
        return key;
    }

    RubyString key(String name) {
        return new Key(runtime, name);
    }

    RubyString string(CharSequence octets) {
        return dialect.string(runtime, RubyStrings.bytes(octets));
    }

    private void defineLeading() {
        leading.put(key("REQUEST_METHOD"), text(it -> it.request().method()));
        leading.put(key("SCRIPT_NAME"), text(it -> it.route().mount()));
        leading.put(key("PATH_INFO"), text(this::pathBelowMount));
        leading.put(key("QUERY_STRING"), text(it -> it.request().target().query()));
        leading.put(key("REQUEST_URI"), text(EnvEntries::requestUri));
        leading.put(key("SERVER_NAME"), text(this::serverName));
        leading.put(key("SERVER_PROTOCOL"), text(it -> it.request().version().text()));
        leading.put(key("SERVER_SOFTWARE"), text(it -> it.site().settings().get(CoreSettings.SERVER_NAME)));
        leading.put(key("SERVER_ADDR"), text(it -> hostOf(it.connection().local())));
        leading.put(key("SERVER_PORT"), text(this::serverPort));
        leading.put(key("REMOTE_ADDR"), text(it -> hostOf(it.connection().remote())));
        leading.put(key("REMOTE_PORT"), text(it -> portOf(it.connection().remote())));
    }

    private void defineTrailing() {
        trailing.put(key("HTTP_HOST"), text(it -> it.request().authority()));
        trailing.put(key("CONTENT_LENGTH"), text(EnvEntries::contentLength));
        trailing.put(key("rack.url_scheme"), text(it -> it.request().scheme()));
        trailing.put(key("rack.input"), env -> env.call.input());
        trailing.put(key("rack.errors"), env -> new RackErrors(env.call));
        trailing.put(key("rack.early_hints"), env -> new EarlyHints(env.call));
        trailing.put(responseFinished, _ -> RubyArray.newEmptyArray(runtime));
        trailing.put(key("h2o.unique_id"), text(RequestSnapshot::uniqueId));
        trailing.put(key("rack.hijack?"), env -> env.call.hijack() == null ? runtime.getFalse() : runtime.getTrue());
        trailing.put(key("rack.hijack"), this::hijack);
        trailing.put(key("h2o.remaining_delegations"), number(RequestSnapshot::delegationsLeft));
        trailing.put(key("h2o.remaining_reprocesses"), number(RequestSnapshot::reprocessesLeft));
    }

    private Source text(Function<RequestSnapshot, @Nullable String> source) {
        return env -> {
            String octets = source.apply(env.call.snapshot());
            return octets == null ? null : string(octets);
        };
    }

    private Source number(ToIntFunction<RequestSnapshot> source) {
        return env -> runtime.newFixnum(source.applyAsInt(env.call.snapshot()));
    }

    private String pathBelowMount(RequestSnapshot snapshot) {
        Target target = snapshot.request().target();
        String rest = snapshot.route().rawPathBelowMount(target);
        if (dialect == RackDialect.RACK)
            rest = PlainPath.of(rest, snapshot.route().pathBelowMount(target));
        // The slash after the mount point may have been sent escaped.
        return rest.regionMatches(true, 0, "%2f", 0, 3) ? "/" + rest.substring(3) : rest;
    }

    /** Rack builds URLs from this and the port, where H2O gives the host's key and the socket's port. */
    private String serverName(RequestSnapshot snapshot) {
        return dialect == RackDialect.RACK
                ? snapshot.host().urlOf(snapshot.request()).authority().host()
                : snapshot.host().name().host();
    }

    private @Nullable String serverPort(RequestSnapshot snapshot) {
        return dialect == RackDialect.RACK
                ? Integer.toString(snapshot.host().urlOf(snapshot.request()).port())
                : portOf(snapshot.connection().local());
    }

    private @Nullable IRubyObject hijack(RackEnv env) {
        RackHijack offer = env.call.hijack();
        return offer == null ? null : offer.callable(runtime.getCurrentContext(), env);
    }

    private static String requestUri(RequestSnapshot snapshot) {
        String raw = snapshot.request().target().raw();
        return raw.startsWith("/") ? raw : "/";
    }

    private static @Nullable String contentLength(RequestSnapshot snapshot) {
        return snapshot.request().hasBody() && snapshot.bodyLength() >= 0 ? Long.toString(snapshot.bodyLength()) : null;
    }

    private static @Nullable String hostOf(Connection.@Nullable Address address) {
        return address == null ? null : address.host();
    }

    private static @Nullable String portOf(Connection.@Nullable Address address) {
        return address == null ? null : Integer.toString(address.port());
    }

    /** A frozen key that is hashed only once. */
    @SuppressWarnings({"serial", "EqualsHashCode"})
    private static final class Key extends RubyString {
        private final int hash;

        Key(Ruby runtime, String name) {
            super(runtime, runtime.getString(), new ByteList(RubyStrings.bytes(name), UTF8Encoding.INSTANCE, false));
            setFrozen(true);
            hash = super.hashCode();
        }

        @Override
        public int hashCode() {
            return hash;
        }
    }
}
