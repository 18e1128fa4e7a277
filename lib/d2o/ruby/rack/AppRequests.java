package d2o.ruby.rack;

import static org.jruby.api.Error.argumentError;
import static org.jruby.api.Error.runtimeError;

import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.core.Subrequest;
import d2o.core.Trail;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Url;
import d2o.http.Version;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.MemoryAccount;
import d2o.ruby.interop.RubyStrings;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jruby.RubyFixnum;
import org.jruby.RubyString;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** {@code H2O.next} and {@code H2O.reprocess}: subrequests, which are built from an env and nothing else. */
public final class AppRequests {
    private static final String TRAIL = "d2o.trail";
    private static final Pattern UNSAFE_IN_PATH = Pattern.compile("[\\x00-\\x20\\x7f?#]");
    private static final Pattern UNSAFE_IN_QUERY = Pattern.compile("[\\x00-\\x20\\x7f#]");

    /** Keys that say nothing further about the request, so they do not become variables. */
    private static final Set<String> DERIVED =
            Set.of("REQUEST_URI", "SERVER_NAME", "SERVER_SOFTWARE", "HTTP_CONTENT_LENGTH", "HTTP_CONTENT_TYPE");

    private final ThreadContext context;
    private final Map<String, IRubyObject> unread = new LinkedHashMap<>();

    private AppRequests(ThreadContext context, IRubyObject env) {
        this.context = context;
        env.convertToHash().visitAll(context, (_, _, key, value, _) -> {
            if (RackHeaders.isToBeSent(value)) unread.put(RubyStrings.octets(key), value);
        });
    }

    @JRubyMethod(meta = true)
    public static IRubyObject subrequest(
            ThreadContext context, IRubyObject self, IRubyObject env, IRubyObject reprocess) {
        Job job = Job.current(context);
        Exchange parent = job == null ? null : job.exchange();
        RequestSnapshot snapshot = job != null && job.root() instanceof RackCall call ? call.snapshot() : null;
        if (job == null || parent == null || snapshot == null)
            throw runtimeError(context, "a subrequest can only be made while serving a request");
        return new AppRequests(context, env).start(job, parent, snapshot, reprocess.isTrue());
    }

    /** Names the handler that answered a subrequest with {@code h2o.stop_before}; nil for any other call. */
    @JRubyMethod(name = "answered_by", meta = true)
    public static IRubyObject answeredBy(ThreadContext context, IRubyObject self, IRubyObject call, IRubyObject vary) {
        List<String> headers = Arrays.stream(vary.convertToArray().toJavaArrayMaybeUnsafe())
                .map(RubyStrings::octets)
                .toList();
        String name = trailOf(call) instanceof Trail trail ? trail.lastHandler(headers) : null;
        return name == null ? context.nil : RubyStrings.text(context.runtime, name);
    }

    @JRubyMethod(name = "stopped?", meta = true)
    public static IRubyObject hasStopped(ThreadContext context, IRubyObject self, IRubyObject call) {
        return trailOf(call) instanceof Trail trail && trail.hasStopped() ? context.tru : context.fals;
    }

    private static @Nullable Object trailOf(IRubyObject call) {
        return call.getInternalVariables().getInternalVariable(TRAIL);
    }

    private RubyRequest start(Job job, Exchange parent, RequestSnapshot snapshot, boolean reprocess) {
        String method = require("REQUEST_METHOD");
        if (!Headers.isValidName(method)) throw runtimeError(context, "REQUEST_METHOD is empty or malformed");
        String scriptName = requirePath("SCRIPT_NAME");
        if (!reprocess && !scriptName.equals(snapshot.route().mount())) {
            throw runtimeError(context, "can't modify `SCRIPT_NAME` with `H2O.next`; use `H2O.reprocess`");
        }
        Url url = url(Target.escape(scriptName).replace("%25", reprocess ? "%" : "%25") + requirePath("PATH_INFO"));
        Version version = version(snapshot.request().version());
        Connection own = snapshot.connection();
        Connection connection = new Connection(
                own.id(),
                address("REMOTE_ADDR", "REMOTE_PORT"),
                address("SERVER_ADDR", "SERVER_PORT"),
                own.tls(),
                own.acceptedAt());
        int delegations = unread.get("h2o.remaining_delegations") instanceof RubyFixnum left
                ? Math.clamp(left.getValue(), 0, Integer.MAX_VALUE)
                : Integer.MAX_VALUE;
        String stopBefore = take("h2o.stop_before");
        Trail trail = stopBefore == null ? null : new Trail(stopBefore);
        Headers headers = headers();
        Supplier<Body> body = body();
        Map<String, String> variables = variables();

        Fetcher fetcher = Subrequest.fetcher(parent, connection, variables, subrequest -> {
            subrequest.exchange().routing().limitDelegations(delegations);
            if (!reprocess) subrequest.next();
            else if (trail == null) subrequest.reprocess();
            else subrequest.reprocess(trail);
        });
        FetchedResponse fetched = new FetchedResponse(job.loop(), job, method.equals("HEAD"));
        job.post(() -> {
            Request request = new Request(
                    method,
                    url.scheme(),
                    url.authority().toString(),
                    Target.of(url.target()),
                    version,
                    headers,
                    body.get());
            fetched.start(fetcher, request);
        });
        RackBridge bridge = RackBridge.of(context);
        String what = reprocess ? "H2O.reprocess" : "H2O.next";
        RubyRequest call = new RubyRequest(bridge.appRequestClass, bridge.appStreamClass, fetched, what, ", ");
        if (trail != null) call.setInternalVariable(TRAIL, trail);
        return call;
    }

    private Url url(String path) {
        String scheme = require("rack.url_scheme");
        if (scheme.isEmpty()) throw runtimeError(context, "rack.url_scheme is empty");
        String query = escape(require("QUERY_STRING"), UNSAFE_IN_QUERY);
        String host = take("HTTP_HOST");
        if (host == null) {
            IRubyObject name = unread.get("SERVER_NAME");
            IRubyObject port = unread.get("SERVER_PORT");
            if (name == null || port == null)
                throw runtimeError(context, "HTTP_HOST or (SERVER_NAME and SERVER_PORT) is required");
            host = RubyStrings.octets(name) + ":" + RubyStrings.octets(port);
        }
        if (!host.startsWith("[") && host.matches(".*[/?#].*"))
            throw argumentError(context, "invalid HTTP_HOST " + host);
        String url = scheme + "://" + host + escape(path, UNSAFE_IN_PATH) + (query.isEmpty() ? "" : "?" + query);
        return HttpRequests.parseUrl(context, RubyStrings.text(context.runtime, url));
    }

    private Version version(Version otherwise) {
        String name = take("SERVER_PROTOCOL");
        return Arrays.stream(Version.values())
                .filter(known -> known.text().equals(name))
                .findFirst()
                .orElse(otherwise);
    }

    private Connection.@Nullable Address address(String hostKey, String portKey) {
        String host = take(hostKey);
        String port = take(portKey);
        if (host == null) return null;
        if (!Headers.isValidValue(host)) throw argumentError(context, hostKey + " holds a control character");
        return new Connection.Address(host, port != null && port.matches("\\d{1,5}") ? Integer.parseInt(port) : 0);
    }

    private Headers headers() {
        Headers headers = new Headers();
        unread.keySet().removeAll(DERIVED);
        unread.entrySet().removeIf(entry -> {
            String key = entry.getKey();
            if (!key.startsWith("HTTP_") && !key.equals("CONTENT_TYPE")) return false;
            RackHeaders.add(context, headers, HeaderEdits.nameOf(key), entry.getValue());
            return true;
        });
        return headers.remove("transfer-encoding");
    }

    /** What is left of {@code rack.input}, cut to {@code CONTENT_LENGTH}. It stays unread, for a second call. */
    private Supplier<Body> body() {
        IRubyObject input = unread.getOrDefault("rack.input", context.nil);
        String declared = take("CONTENT_LENGTH");
        long limit = declared != null && declared.matches("\\d{1,18}") ? Long.parseLong(declared) : Long.MAX_VALUE;
        if (input instanceof RackInput own && own.remaining() <= limit) return own.lendRest(context);
        IRubyObject content = input.isNil() ? input : RackInput.peekAtRest(context, input);
        if (!(content instanceof RubyString text) || text.isEmpty()) return () -> Body.EMPTY;
        byte[] bytes = Arrays.copyOf(text.getBytes(), (int) Math.min(text.size(), limit));
        MemoryAccount.charge(context, bytes, "the body for a subrequest");
        return () -> Body.of(bytes);
    }

    private Map<String, String> variables() {
        Map<String, String> variables = new LinkedHashMap<>();
        unread.forEach((key, value) -> {
            if (!key.startsWith("rack.") && !key.startsWith("h2o.")) variables.put(key, RubyStrings.octets(value));
        });
        return variables;
    }

    private @Nullable String take(String key) {
        IRubyObject value = unread.remove(key);
        return value == null ? null : RubyStrings.octets(value);
    }

    private String require(String key) {
        String value = take(key);
        if (value == null) throw runtimeError(context, "missing required environment key: " + key);
        return value;
    }

    private String requirePath(String key) {
        String path = require(key);
        if (!path.isEmpty() && !path.startsWith("/")) throw runtimeError(context, key + " must start with \"/\"");
        return path;
    }

    private static String escape(String text, Pattern unsafe) {
        return unsafe.matcher(text).replaceAll(match -> Target.escape(match.group()));
    }
}
