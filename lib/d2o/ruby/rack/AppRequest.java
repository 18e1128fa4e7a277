package d2o.ruby.rack;

import static org.jruby.api.Error.argumentError;
import static org.jruby.api.Error.runtimeError;

import d2o.core.Connection;
import d2o.core.Fetcher;
import d2o.core.Subrequest;
import d2o.core.trace.CurrentSpan;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Url;
import d2o.http.Version;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.MemoryAccount;
import d2o.ruby.interop.RubyStrings;
import java.util.ArrayList;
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

/** {@code H2O.next} and {@code H2O.reprocess}: a subrequest, which is built from an env and nothing else. */
public final class AppRequest {
    private static final Pattern UNSAFE_IN_PATH = Pattern.compile("[\\x00-\\x20\\x7f?#]");
    private static final Pattern UNSAFE_IN_QUERY = Pattern.compile("[\\x00-\\x20\\x7f#]");
    private static final Pattern BEYOND_HOST = Pattern.compile("[/?#]");
    private static final Pattern PORT = Pattern.compile("\\d{1,5}");

    /** Keys that say nothing further about the request, so they do not become variables. */
    private static final Set<String> DERIVED =
            Set.of("REQUEST_URI", "SERVER_NAME", "SERVER_SOFTWARE", "HTTP_CONTENT_LENGTH", "HTTP_CONTENT_TYPE");

    public final RackCall call;
    public final Connection connection;

    /** Without its body. */
    public final Request request;

    private final ThreadContext context;
    private final Job job;
    private final boolean reprocess;
    private final Map<String, IRubyObject> unread = LinkedHashMap.newLinkedHashMap(40);
    private final @Nullable String contentLength;

    /** The headers that a script chose, which a cache must know even where the client sent the same. */
    private final List<String> assigned = new ArrayList<>();

    /** Reads {@code env}, on the Fiber of a request or of one of its tasks. */
    public AppRequest(ThreadContext context, IRubyObject env, boolean reprocess) {
        Job current = Job.current(context);
        if (current == null || !(current.root() instanceof RackCall root))
            throw runtimeError(context, "a subrequest can only be made while serving a request");
        this.context = context;
        this.job = current;
        this.call = root;
        this.reprocess = reprocess;
        env.convertToHash().visitAll(context, (_, _, key, value, _) -> {
            if (RackHeaders.isToBeSent(value)) unread.put(RubyStrings.octets(key), value);
        });
        this.contentLength = take("CONTENT_LENGTH");
        Connection own = root.snapshot().connection();
        this.request = request(root.snapshot());
        this.connection = new Connection(
                own.id(),
                address("REMOTE_ADDR", "REMOTE_PORT"),
                address("SERVER_ADDR", "SERVER_PORT"),
                own.tls(),
                own.acceptedAt());
    }

    @JRubyMethod(meta = true)
    public static IRubyObject subrequest(
            ThreadContext context, IRubyObject self, IRubyObject env, IRubyObject reprocess) {
        AppRequest app = new AppRequest(context, env, reprocess.isTrue());
        return app.start(app.fetcher(), app.body(), reprocess.isTrue() ? "H2O.reprocess" : "H2O.next");
    }

    /** What runs the request in this server. */
    public Fetcher fetcher() {
        int delegations = unread.get("h2o.remaining_delegations") instanceof RubyFixnum left
                ? Math.clamp(left.getValue(), 0, Integer.MAX_VALUE)
                : Integer.MAX_VALUE;
        return Subrequest.fetcher(call.exchange(), connection, variables(), subrequest -> {
            subrequest.exchange().routing().limitDelegations(delegations);
            assigned.forEach(subrequest.exchange()::forgetClientHeader);
            if (reprocess) {
                call.exchange().outcome().delegatedTo(subrequest.exchange());
                subrequest.reprocess();
            } else {
                subrequest.next();
            }
        });
    }

    /** @param what names it on the status page and in errors */
    public PendingRequest start(Fetcher fetcher, Supplier<Body> body, String what) {
        FetchedResponse fetched = new FetchedResponse(job.loop(), job, request.isHead());
        Fetcher traced = CurrentSpan.within(job.span(), call.exchange(), fetcher);
        job.post(() -> fetched.start(traced, request.withBody(body.get())));
        RackBridge bridge = call.bridge();
        return new PendingRequest(bridge.appRequestClass, bridge.appStreamClass, fetched, what, ", ");
    }

    private Request request(RequestSnapshot snapshot) {
        String method = require("REQUEST_METHOD");
        if (!Headers.isValidName(method)) throw runtimeError(context, "REQUEST_METHOD is empty or malformed");
        String scriptName = requirePath("SCRIPT_NAME");
        if (!reprocess && !scriptName.equals(snapshot.route().mount())) {
            throw runtimeError(context, "can't modify `SCRIPT_NAME` with `H2O.next`; use `H2O.reprocess`");
        }
        Url url = url(Target.escape(scriptName).replace("%25", reprocess ? "%" : "%25") + requirePath("PATH_INFO"));
        Version version = version(snapshot.request().version());
        String authority = url.authority().toString();
        return new Request(method, url.scheme(), authority, Target.of(url.target()), version, headers(), Body.EMPTY);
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
        if (!host.startsWith("[") && BEYOND_HOST.matcher(host).find())
            throw argumentError(context, "invalid HTTP_HOST " + host);
        String url = scheme + "://" + host + escape(path, UNSAFE_IN_PATH) + (query.isEmpty() ? "" : "?" + query);
        return HttpRequests.parseUrl(context, RubyStrings.text(context.runtime, url));
    }

    private Version version(Version otherwise) {
        String name = take("SERVER_PROTOCOL");
        for (Version known : Version.values()) {
            if (known.text().equals(name)) return known;
        }
        return otherwise;
    }

    private Connection.@Nullable Address address(String hostKey, String portKey) {
        String host = take(hostKey);
        String port = take(portKey);
        if (host == null) return null;
        if (!Headers.isValidValue(host)) throw argumentError(context, hostKey + " holds a control character");
        return new Connection.Address(host, port != null && PORT.matcher(port).matches() ? Integer.parseInt(port) : 0);
    }

    private Headers headers() {
        Headers headers = new Headers();
        List<HeaderEdits.Original> originals = call.env().originals();
        unread.keySet().removeAll(DERIVED);
        unread.entrySet().removeIf(entry -> {
            String key = entry.getKey();
            if (!key.startsWith("HTTP_") && !key.equals("CONTENT_TYPE")) return false;
            String name = HeaderEdits.nameOf(key);
            RackHeaders.add(context, headers, name, entry.getValue());
            if (HeaderEdits.wasAssigned(call.bridge().envEntries.key(key), entry.getValue(), originals))
                assigned.add(name);
            return true;
        });
        return headers.remove("transfer-encoding");
    }

    /** What is left of {@code rack.input}, cut to {@code CONTENT_LENGTH}. It stays unread, for a second call. */
    public Supplier<Body> body() {
        IRubyObject input = unread.getOrDefault("rack.input", context.nil);
        long limit = contentLength != null && contentLength.matches("\\d{1,18}")
                ? Long.parseLong(contentLength)
                : Long.MAX_VALUE;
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
