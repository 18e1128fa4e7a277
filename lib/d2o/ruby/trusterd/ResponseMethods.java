package d2o.ruby.trusterd;

import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.toInt;
import static org.jruby.api.Error.argumentError;
import static org.jruby.api.Error.runtimeError;

import d2o.core.response.Preloads;
import d2o.http.Headers;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.RubyStrings;
import java.util.regex.Pattern;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;

/** The methods of the server object that shape the calling request's response. */
public final class ResponseMethods {
    private static final Pattern PUSHABLE = Pattern.compile("/(?!/)[^\\x00-\\x20\\x7f<>]*");

    private ResponseMethods() {}

    @JRubyMethod
    public static IRubyObject status(ThreadContext context, IRubyObject self) {
        return asFixnum(context, RequestContext.of(context).status);
    }

    @JRubyMethod(name = "set_status")
    public static IRubyObject setStatus(ThreadContext context, IRubyObject self, IRubyObject value) {
        RequestContext requestContext = RequestContext.of(context);
        if (requestContext.isLogging)
            throw runtimeError(context, "set_status cannot be used in logging: the response has gone");
        int status = toInt(context, value);
        if (status < 200 || status > 999)
            throw argumentError(context, "the status must be from 200 to 999, got " + status);
        requestContext.status = status;
        return value;
    }

    @JRubyMethod(name = "content_length")
    public static IRubyObject contentLength(ThreadContext context, IRubyObject self) {
        return asFixnum(context, RequestContext.of(context).contentLength);
    }

    @JRubyMethod
    public static IRubyObject rputs(ThreadContext context, IRubyObject self, IRubyObject text) {
        ByteList bytes = text.asString().getByteList();
        RequestContext.of(context).output().append(bytes);
        return asFixnum(context, bytes.length());
    }

    @JRubyMethod
    public static IRubyObject echo(ThreadContext context, IRubyObject self, IRubyObject text) {
        ByteList bytes = text.asString().getByteList();
        ByteList output = RequestContext.of(context).output();
        output.append(bytes);
        output.append('\n');
        return asFixnum(context, bytes.length() + 1L);
    }

    @JRubyMethod(name = "enable_mruby")
    public static IRubyObject enableScript(ThreadContext context, IRubyObject self) {
        RequestContext requestContext = RequestContext.of(context);
        if (requestContext.script == RequestContext.Script.NONE) requestContext.script = RequestContext.Script.OWN;
        return self;
    }

    @JRubyMethod(name = "enable_shared_mruby")
    public static IRubyObject enableSharedScript(ThreadContext context, IRubyObject self) {
        RequestContext.of(context).script = RequestContext.Script.SHARED;
        return self;
    }

    /** Does nothing for a client that takes no pushes. */
    @JRubyMethod
    public static IRubyObject push(ThreadContext context, IRubyObject self, IRubyObject path) {
        RequestContext requestContext = RequestContext.of(context);
        String target = RubyStrings.octets(path.convertToString());
        if (!PUSHABLE.matcher(target).matches()) {
            throw argumentError(
                    context, "push needs an escaped path that starts with a slash, got " + path.inspect(context));
        }
        if (requestContext.isSent) throw runtimeError(context, "it is too late to push: the response has gone");
        Headers link = new Headers().add("link", "<" + target + ">; rel=preload");
        Waits.post(context, requestContext.exchange.loop(), () -> Preloads.push(requestContext.exchange, link));
        return self;
    }
}
