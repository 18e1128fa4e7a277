package d2o.ruby.trusterd;

import d2o.http.Headers;
import d2o.http.Request;
import d2o.ruby.interop.RubyStrings;
import d2o.ruby.rack.RackHeaders;
import io.netty.util.AsciiString;
import java.util.Locale;
import org.jruby.RubyArray;
import org.jruby.RubyHash;
import org.jruby.RubyString;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Create;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code headers_in} and {@code headers_out}. Like the server object, they answer for whichever request calls. */
public final class HeaderMethods {
    private HeaderMethods() {}

    public static final class In {
        private In() {}

        @JRubyMethod(name = "[]")
        public static IRubyObject get(ThreadContext context, IRubyObject self, IRubyObject name) {
            RequestContext requestContext = RequestContext.of(context);
            Request request = requestContext.request;
            String key = RubyStrings.octets(name).toLowerCase(Locale.ROOT);
            String value =
                    switch (key) {
                        case ":method" -> request.method();
                        case ":scheme" -> request.scheme();
                        case ":authority", "host" -> request.authority();
                        case ":path" -> request.target().raw();
                        case "content-length" -> request.hasBody() ? Long.toString(requestContext.bodyLength) : null;
                        default -> request.headers().get(key);
                    };
            return RequestMethods.text(context, value);
        }

        @JRubyMethod
        public static IRubyObject all(ThreadContext context, IRubyObject self) {
            RequestContext requestContext = RequestContext.of(context);
            Headers headers = requestContext.request.headers().copy();
            if (requestContext.request.hasBody())
                headers.add("content-length", Long.toString(requestContext.bodyLength));
            return toHash(context, headers);
        }
    }

    public static final class Out {
        private Out() {}

        @JRubyMethod(name = "[]")
        public static IRubyObject get(ThreadContext context, IRubyObject self, IRubyObject name) {
            return RequestMethods.text(
                    context, RequestContext.of(context).headersOut.get(RubyStrings.octets(name)));
        }

        /** Replaces the first field of this name. An Array replaces them all, and so nil removes them. */
        @JRubyMethod(name = "[]=")
        public static IRubyObject set(ThreadContext context, IRubyObject self, IRubyObject name, IRubyObject value) {
            RequestContext requestContext = RequestContext.of(context);
            AsciiString key = RackHeaders.copy(name).toLowerCase();
            if (requestContext.isSent || Headers.isHopByHop(key)) return value;
            Headers given = new Headers();
            if (!value.isNil()) RackHeaders.add(context, given, key, value);
            int index = requestContext.headersOut.indexOf(key);
            if (index < 0) requestContext.headersOut.addAll(given);
            else if (given.size() == 1 && !(value instanceof RubyArray))
                requestContext.headersOut.setValue(index, given.value(0));
            else requestContext.headersOut.remove(key).addAll(given);
            return value;
        }

        @JRubyMethod
        public static IRubyObject all(ThreadContext context, IRubyObject self) {
            return toHash(context, RequestContext.of(context).headersOut);
        }
    }

    /** Names are in lower case, and each has its first value. */
    static RubyHash toHash(ThreadContext context, Headers headers) {
        RubyHash hash = Create.newHash(context);
        headers.forEach((name, value) -> {
            RubyString key = RubyStrings.text(context.runtime, name.toString().toLowerCase(Locale.ROOT));
            if (hash.fastARef(key) == null) hash.op_aset(context, key, RubyStrings.text(context.runtime, value));
        });
        return hash;
    }
}
