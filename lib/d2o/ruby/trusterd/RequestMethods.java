package d2o.ruby.trusterd;

import d2o.core.Connection;
import d2o.http.Octets;
import d2o.ruby.interop.RubyStrings;
import java.util.Map;
import org.jruby.RubyRegexp;
import org.jruby.RubyString;
import org.jruby.anno.FrameField;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Create;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;
import org.jspecify.annotations.Nullable;

/** The accessors of the server object that tell of the calling request. */
public final class RequestMethods {
    private static final int MAX_PATTERNS = 1024;

    private RequestMethods() {}

    @JRubyMethod
    public static IRubyObject uri(ThreadContext context, IRubyObject self) {
        return text(context, RequestContext.of(context).uri);
    }

    @JRubyMethod
    public static IRubyObject args(ThreadContext context, IRubyObject self) {
        return text(
                context, Uris.decode(RequestContext.of(context).request.target().querySuffix()));
    }

    @JRubyMethod(name = "unparsed_uri")
    public static IRubyObject unparsedUri(ThreadContext context, IRubyObject self) {
        RequestContext requestContext = RequestContext.of(context);
        return text(
                context,
                requestContext.uri + Uris.decode(requestContext.request.target().querySuffix()));
    }

    @JRubyMethod(name = "percent_encode_uri")
    public static IRubyObject rawUri(ThreadContext context, IRubyObject self) {
        return text(context, RequestContext.of(context).request.target().raw());
    }

    @JRubyMethod
    public static IRubyObject filename(ThreadContext context, IRubyObject self) {
        return text(context, RequestContext.of(context).filename());
    }

    @JRubyMethod(name = "filename=")
    public static IRubyObject setFilename(ThreadContext context, IRubyObject self, IRubyObject name) {
        RequestContext.of(context)
                .setFilename(RubyStrings.octets(
                        name.respondsTo("to_path") ? name.callMethod(context, "to_path") : name.convertToString()));
        return name;
    }

    @JRubyMethod
    public static IRubyObject method(ThreadContext context, IRubyObject self) {
        return text(context, RequestContext.of(context).request.method());
    }

    @JRubyMethod
    public static IRubyObject scheme(ThreadContext context, IRubyObject self) {
        return text(context, RequestContext.of(context).request.scheme());
    }

    @JRubyMethod
    public static IRubyObject protocol(ThreadContext context, IRubyObject self) {
        return text(context, RequestContext.of(context).request.version().text());
    }

    @JRubyMethod(name = {"authority", "host", "hostname"})
    public static IRubyObject authority(ThreadContext context, IRubyObject self) {
        return text(context, RequestContext.of(context).request.authority());
    }

    @JRubyMethod
    public static IRubyObject body(ThreadContext context, IRubyObject self) {
        byte[] body = RequestContext.of(context).body(context);
        return body == null ? context.nil : RubyStrings.text(context.runtime, body.clone());
    }

    @JRubyMethod(name = "client_ip")
    public static IRubyObject clientIp(ThreadContext context, IRubyObject self) {
        RequestContext requestContext = RequestContext.of(context);
        Connection.Address remote = requestContext.exchange.connection().remote();
        return text(
                context, remote != null && requestContext.dispatcher.options.connectionRecord() ? remote.host() : null);
    }

    @JRubyMethod(name = "user_agent")
    public static IRubyObject userAgent(ThreadContext context, IRubyObject self) {
        return text(context, RequestContext.of(context).request.headers().get("user-agent"));
    }

    @JRubyMethod
    public static IRubyObject date(ThreadContext context, IRubyObject self) {
        return text(context, RequestContext.of(context).date);
    }

    /** Sets the caller's {@code $~}, as mruby's is global. */
    @JRubyMethod(writes = FrameField.BACKREF)
    public static IRubyObject location(ThreadContext context, IRubyObject self, IRubyObject pattern, Block block) {
        return yieldIfMatching(context, regexp(context, self, pattern), RequestContext.of(context).uri, block);
    }

    @JRubyMethod(writes = FrameField.BACKREF)
    public static IRubyObject file(ThreadContext context, IRubyObject self, IRubyObject pattern, Block block) {
        return yieldIfMatching(
                context,
                regexp(context, self, pattern),
                RequestContext.of(context).filename(),
                block);
    }

    static IRubyObject text(ThreadContext context, @Nullable CharSequence octets) {
        return octets == null ? context.nil : RubyStrings.text(context.runtime, octets);
    }

    /** Bytes that are not UTF-8 are replaced, or a pattern beyond ASCII would raise. */
    private static IRubyObject yieldIfMatching(ThreadContext context, RubyRegexp pattern, String octets, Block block) {
        RubyString subject = RubyStrings.text(context.runtime, octets);
        if (!subject.getEncoding().isUTF8()) subject = Create.newString(context, Octets.toText(octets));
        return pattern.op_match(context, subject).isNil() ? context.nil : block.yieldSpecific(context);
    }

    private static RubyRegexp regexp(ThreadContext context, IRubyObject server, IRubyObject pattern) {
        if (pattern instanceof RubyRegexp given) return given;
        Map<ByteList, RubyRegexp> known = ((ServerObject) server).workerContext().patterns;
        RubyString source = pattern.convertToString();
        RubyRegexp compiled = known.get(source.getByteList());
        if (compiled != null) return compiled;
        compiled = RubyRegexp.newRegexpFromStr(context.runtime, source, 0);
        if (known.size() < MAX_PATTERNS) known.put(source.getByteList().dup(), compiled);
        return compiled;
    }
}
