package d2o.ruby.trusterd;

import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.toDouble;
import static org.jruby.api.Convert.toInt;
import static org.jruby.api.Error.argumentError;

import d2o.http.Authority;
import d2o.http.Version;
import d2o.ruby.interop.RubyStrings;
import java.time.Duration;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** The {@code upstream_} accessors of the server object. */
public final class UpstreamMethods {
    private UpstreamMethods() {}

    @JRubyMethod(name = "upstream_host")
    public static IRubyObject host(ThreadContext context, IRubyObject self) {
        UpstreamTarget upstream = RequestContext.of(context).upstream;
        return upstream == null || upstream.host == null
                ? context.nil
                : RubyStrings.text(context.runtime, upstream.host);
    }

    @JRubyMethod(name = "upstream_port")
    public static IRubyObject port(ThreadContext context, IRubyObject self) {
        UpstreamTarget upstream = RequestContext.of(context).upstream;
        return upstream == null ? context.nil : asFixnum(context, upstream.port());
    }

    @JRubyMethod(name = "upstream_uri")
    public static IRubyObject uri(ThreadContext context, IRubyObject self) {
        UpstreamTarget upstream = RequestContext.of(context).upstream;
        return upstream == null ? context.nil : RubyStrings.text(context.runtime, upstream.uri);
    }

    /** Not a Unix socket: configs derive this from what clients send. */
    @JRubyMethod(name = "upstream_host=")
    public static IRubyObject setHost(ThreadContext context, IRubyObject self, IRubyObject value) {
        String host = RubyStrings.octets(value.convertToString());
        Authority parsed = Authority.parse(host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host);
        if (parsed == null || parsed.port() >= 0 || parsed.unixPath() != null) {
            throw argumentError(
                    context,
                    "upstream_host must be a name or an address without a port, got " + value.inspect(context));
        }
        upstream(context).host = parsed.host();
        return value;
    }

    @JRubyMethod(name = "upstream_port=")
    public static IRubyObject setPort(ThreadContext context, IRubyObject self, IRubyObject value) {
        int port = toInt(context, value);
        if (port < 1 || port > 65535)
            throw argumentError(context, "upstream_port must be from 1 to 65535, got " + port);
        upstream(context).port = port;
        return value;
    }

    @JRubyMethod(name = "upstream_uri=")
    public static IRubyObject setUri(ThreadContext context, IRubyObject self, IRubyObject value) {
        upstream(context).uri = RubyStrings.octets(value.convertToString());
        return value;
    }

    @JRubyMethod(name = "upstream_timeout=")
    public static IRubyObject setTimeout(ThreadContext context, IRubyObject self, IRubyObject value) {
        double seconds = toDouble(context, value);
        if (!(seconds > 0))
            throw argumentError(context, "upstream_timeout must be above 0, got " + value.inspect(context));
        upstream(context).timeout = Duration.ofNanos((long) (Math.min(seconds, 1e9) * 1e9));
        return value;
    }

    @JRubyMethod(name = "upstream_keepalive=")
    public static IRubyObject setKeepalive(ThreadContext context, IRubyObject self, IRubyObject value) {
        upstream(context).keepalive = value.isTrue();
        return value;
    }

    /** It is 1 whatever is asked, as in Trusterd. */
    @JRubyMethod(name = "upstream_proto_major=")
    public static IRubyObject setMajorVersion(ThreadContext context, IRubyObject self, IRubyObject value) {
        upstream(context);
        return value;
    }

    @JRubyMethod(name = "upstream_proto_minor=")
    public static IRubyObject setMinorVersion(ThreadContext context, IRubyObject self, IRubyObject value) {
        upstream(context).version = toInt(context, value) == 0 ? Version.HTTP_1_0 : Version.HTTP_1_1;
        return value;
    }

    @JRubyMethod(name = "upstream_tls=")
    public static IRubyObject setTls(ThreadContext context, IRubyObject self, IRubyObject value) {
        upstream(context).tls = value.isTrue();
        return value;
    }

    @JRubyMethod(name = "upstream_ca_file=")
    public static IRubyObject setCaFile(ThreadContext context, IRubyObject self, IRubyObject value) {
        UpstreamTarget upstream = upstream(context);
        upstream.caFile = Http2Module.fileName(context, value);
        upstream.options = Http2Module.clientOptions(context, upstream.caFile, upstream.verifies);
        return value;
    }

    @JRubyMethod(name = "upstream_verify=")
    public static IRubyObject setVerify(ThreadContext context, IRubyObject self, IRubyObject value) {
        UpstreamTarget upstream = upstream(context);
        upstream.verifies = value.isTrue();
        upstream.options = Http2Module.clientOptions(context, upstream.caFile, upstream.verifies);
        return value;
    }

    private static UpstreamTarget upstream(ThreadContext context) {
        RequestContext requestContext = RequestContext.of(context);
        if (requestContext.upstream == null)
            requestContext.upstream = new UpstreamTarget(Http2Module.clientOptions(context, null, true));
        return requestContext.upstream;
    }
}
