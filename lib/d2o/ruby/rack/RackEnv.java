package d2o.ruby.rack;

import static org.jruby.api.Convert.asFixnum;

import d2o.core.Connection;
import d2o.core.CoreSettings;
import d2o.core.Route;
import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.http.PlainPath;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Url;
import d2o.ruby.interop.RubyStrings;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jcodings.specific.UTF8Encoding;
import org.jruby.Ruby;
import org.jruby.RubyArray;
import org.jruby.RubyHash;
import org.jruby.RubyString;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;
import org.jspecify.annotations.Nullable;

/** Builds the env Hash of each request, for one runtime. Values are fresh, as scripts modify them. */
final class RackEnv {
    /** Clients choose header names, so only this many get their key remembered. */
    private static final int CACHED_KEYS = 512;

    private static final int BUCKETS = 67;

    private final Ruby runtime;
    private final RackDialect dialect;
    private final Map<String, RubyString> headerKeys = new ConcurrentHashMap<>();
    private final RubyHash constants;
    private final Repeating method;
    private final Repeating scriptName;
    private final RubyString pathInfo;
    private final RubyString queryString;
    private final RubyString requestUri;
    private final Repeating serverName;
    private final Repeating serverAddr;
    private final Repeating serverPort;
    private final Repeating serverProtocol;
    private final Repeating serverSoftware;
    private final Repeating remoteAddr;
    private final Repeating remotePort;
    private final Repeating host;
    private final RubyString contentLength;
    private final Repeating urlScheme;
    private final RubyString input;
    private final RubyString errors;
    private final RubyString earlyHints;
    private final RubyString responseFinished;
    private final RubyString uniqueId;
    private final RubyString hijack;
    private final RubyString canHijack;
    private final RubyString remainingDelegations;
    private final RubyString remainingReprocesses;

    RackEnv(ThreadContext context, RackDialect dialect) {
        this.dialect = dialect;
        this.runtime = context.runtime;
        this.constants = RubyHash.newHash(runtime, BUCKETS);
        method = new Repeating("REQUEST_METHOD");
        scriptName = new Repeating("SCRIPT_NAME");
        pathInfo = key("PATH_INFO");
        queryString = key("QUERY_STRING");
        requestUri = key("REQUEST_URI");
        serverName = new Repeating("SERVER_NAME");
        serverAddr = new Repeating("SERVER_ADDR");
        serverPort = new Repeating("SERVER_PORT");
        serverProtocol = new Repeating("SERVER_PROTOCOL");
        serverSoftware = new Repeating("SERVER_SOFTWARE");
        remoteAddr = new Repeating("REMOTE_ADDR");
        remotePort = new Repeating("REMOTE_PORT");
        host = new Repeating("HTTP_HOST");
        contentLength = key("CONTENT_LENGTH");
        urlScheme = new Repeating("rack.url_scheme");
        input = key("rack.input");
        errors = key("rack.errors");
        earlyHints = key("rack.early_hints");
        responseFinished = key("rack.response_finished");
        uniqueId = key("h2o.unique_id");
        hijack = key("rack.hijack");
        canHijack = key("rack.hijack?");
        remainingDelegations = key("h2o.remaining_delegations");
        remainingReprocesses = key("h2o.remaining_reprocesses");
    }

    /** Entries that are the same for every request. Only for use before the first one. */
    void addConstants(ThreadContext context, RubyHash entries) {
        entries.visitAll(context, (_, _, key, value, _) -> constants.fastASet(key, value));
    }

    RubyHash build(ThreadContext context, RackCall call) {
        RequestSnapshot snapshot = call.snapshot();
        Request request = snapshot.request();
        RubyHash env = constants.dupFast(context);
        method.put(env, request.method());
        scriptName.put(env, snapshot.route().mount());
        put(env, pathInfo, pathBelowMount(snapshot.route(), request.target()));
        put(env, queryString, request.target().query());
        put(
                env,
                requestUri,
                request.target().raw().startsWith("/") ? request.target().raw() : "/");
        serverName.put(env, snapshot.host().name().host());
        serverProtocol.put(env, request.version().text());
        serverSoftware.put(env, snapshot.site().settings().get(CoreSettings.SERVER_NAME));
        Connection connection = snapshot.connection();
        if (connection.local() != null) putAddress(env, serverAddr, serverPort, connection.local());
        if (connection.remote() != null) putAddress(env, remoteAddr, remotePort, connection.remote());
        if (dialect == RackDialect.RACK) putRequestedServer(env, snapshot.host().urlOf(request));
        if (!putHead(env, snapshot, call.headerValues)) env = call.bridge().notingDeletions(context, env);
        if (request.hasBody() && call.bodyLength() >= 0) put(env, contentLength, Long.toString(call.bodyLength()));
        urlScheme.put(env, request.scheme());
        env.fastASet(input, call.input());
        env.fastASet(errors, new RackErrors(call));
        env.fastASet(earlyHints, new EarlyHints(call));
        env.fastASet(responseFinished, RubyArray.newEmptyArray(runtime));
        put(env, uniqueId, snapshot.uniqueId());
        RackHijack offer = call.hijack();
        if (offer != null) {
            env.fastASet(canHijack, context.tru);
            env.fastASet(hijack, offer.callable(context, env));
        }
        env.fastASet(remainingDelegations, asFixnum(context, snapshot.delegationsLeft()));
        env.fastASet(remainingReprocesses, asFixnum(context, snapshot.reprocessesLeft()));
        if (request.hasBody() && call.bodyLength() < 0) call.bridge().measureLengthOnDemand(context, env);
        return env;
    }

    /** What a script has put into {@code rack.response_finished}; null if nothing. */
    @Nullable
    RubyArray<?> finishedCallbacks(RubyHash env) {
        return env.fastARef(responseFinished) instanceof RubyArray<?> callbacks && !callbacks.isEmpty()
                ? callbacks
                : null;
    }

    /** What a script has done to the header keys of its env; null if nothing. */
    @Nullable
    HeaderEdits headerEdits(ThreadContext context, RackCall call, RubyHash env) {
        RubyHash sent = RubyHash.newHash(runtime);
        putHead(sent, call.snapshot(), new ArrayList<>());
        return HeaderEdits.between(context, sent, call.headerValues, env);
    }

    /**
     * Puts the headers, the variables and the host. Returns whether every header's name is plain.
     *
     * @param values gets the Strings that are made for the headers
     */
    private boolean putHead(RubyHash env, RequestSnapshot snapshot, List<HeaderEdits.Original> values) {
        boolean plain = putHeaders(env, snapshot.request().headers(), values);
        snapshot.variables().forEach((name, value) -> {
            RubyString key = key(name);
            boolean hiddenByHeader =
                    (name.startsWith("HTTP_") || name.equals("CONTENT_TYPE")) && env.fastARef(key) != null;
            if (!hiddenByHeader) put(env, key, value);
        });
        host.put(env, snapshot.request().authority());
        return plain;
    }

    private String pathBelowMount(Route route, Target target) {
        String rest = route.rawPathBelowMount(target);
        if (dialect == RackDialect.RACK) rest = PlainPath.of(rest, route.pathBelowMount(target));
        // The slash after the mount point may have been sent escaped.
        return rest.regionMatches(true, 0, "%2f", 0, 3) ? "/" + rest.substring(3) : rest;
    }

    /** Rack builds URLs from these two, where H2O gives the host's key and the socket's port. */
    private void putRequestedServer(RubyHash env, Url url) {
        serverName.put(env, url.authority().host());
        serverPort.put(env, url.port());
    }

    private static void putAddress(RubyHash env, Repeating host, Repeating port, Connection.Address address) {
        host.put(env, address.host());
        port.put(env, address.port());
    }

    private boolean putHeaders(RubyHash env, Headers headers, List<HeaderEdits.Original> values) {
        boolean plain = true;
        boolean namesFields = false;
        for (int i = 0; i < headers.size(); i++) {
            String name = headers.name(i).toString();
            // X_Forwarded_For would pass for X-Forwarded-For, which a proxy in front may have vouched for.
            if (!FieldNames.isPlain(name)) {
                plain = false;
                continue;
            }
            if (Headers.same(name, "connection") && !Headers.isHopByHop(headers.value(i))) namesFields = true;
            RubyString key = headerKey(name);
            RubyString value = string(headers.value(i));
            IRubyObject earlier = env.internalPut(key, value);
            if (earlier != null) {
                value = string(RubyStrings.octets(earlier) + FieldNames.separator(name) + headers.value(i));
                env.fastASet(key, value);
            }
            values.add(new HeaderEdits.Original(key, value, value.getByteList()));
        }
        if (namesFields) markThoseForThisHop(env, headers);
        return plain;
    }

    private void markThoseForThisHop(RubyHash env, Headers headers) {
        List<String> names = headers.tokens("connection");
        if (names.stream().allMatch(name -> Headers.isHopByHop(name) || Headers.same(name, "close"))) return;
        names.add("connection");
        for (String name : names) {
            RubyString key = headerKey(name);
            if (env.fastARef(key) instanceof RubyString value) env.fastASet(key, new RackHeaders.ForThisHop(value));
        }
    }

    private RubyString headerKey(String name) {
        RubyString key = headerKeys.get(name);
        if (key != null) return key;
        key = key(FieldNames.cgiVariable(name));
        if (name.length() <= 64 && headerKeys.size() < CACHED_KEYS) headerKeys.put(name, key);
        return key;
    }

    private void put(RubyHash env, RubyString key, CharSequence octets) {
        env.fastASet(key, string(octets));
    }

    private RubyString string(CharSequence octets) {
        return dialect.string(runtime, RubyStrings.bytes(octets));
    }

    private RubyString key(String name) {
        return new Key(runtime, name);
    }

    private record Value(Object source, ByteList bytes, int codeRange) {}

    /** An entry that seldom differs from the last request's. Its Strings share their bytes until one is modified. */
    private final class Repeating {
        private final RubyString key;

        /** Immutable, so the Fibers of a {@code rack.app} may race for it. */
        private @Nullable Value last;

        Repeating(String name) {
            key = key(name);
        }

        void put(RubyHash env, Object source) {
            Value value = last;
            if (value == null || !value.source().equals(source)) {
                RubyString text = string(source.toString());
                last = value = new Value(source, text.getByteList(), text.scanForCodeRange());
            }
            env.fastASet(key, RubyString.newStringShared(runtime, value.bytes(), value.codeRange()));
        }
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
