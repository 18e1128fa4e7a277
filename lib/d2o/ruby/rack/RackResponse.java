package d2o.ruby.rack;

import static org.jruby.api.Error.argumentError;
import static org.jruby.api.Error.typeError;

import d2o.core.Exchange;
import d2o.core.response.Preloads;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Response;
import d2o.ruby.body.BodyFile;
import d2o.ruby.interop.Blocks;
import d2o.ruby.interop.RubyStrings;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.util.AsciiString;
import java.util.Arrays;
import java.util.regex.Pattern;
import org.jruby.RubyArray;
import org.jruby.RubyFixnum;
import org.jruby.RubyString;
import org.jruby.api.Create;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.Block;
import org.jruby.runtime.Helpers;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;
import org.jspecify.annotations.Nullable;

/** Turns what an app returned into plain data on its Fiber, and hands that to the loop. */
public final class RackResponse {
    private static final int SWITCHING = 101;
    private static final int DECLINED = 399;
    private static final Pattern LENGTH = Pattern.compile("\\d{1,18}");

    private final RackCall call;
    private final int status;
    private final Headers headers = new Headers();
    private @Nullable Fallthrough fallthrough;
    private @Nullable IRubyObject webSocket;
    private @Nullable IRubyObject hijacker;
    private @Nullable IRubyObject upgrade;
    private long declaredLength = Body.UNKNOWN_LENGTH;
    private boolean lengthWasReceived;

    /** Under Rack 2, an app that says so has framed its body itself. */
    private boolean chunked;

    private RackResponse(ThreadContext context, RackCall call, IRubyObject status, IRubyObject headers) {
        this.call = call;
        // Rack 2 takes any status that has to_i.
        boolean textual = status instanceof RubyString && call.bridge().dialect() == RackDialect.RACK;
        IRubyObject code = textual ? status.callMethod(context, "to_i") : status;
        this.status = code instanceof RubyFixnum number ? Math.clamp(number.getValue(), 0, 1000) : 0;
        RackHeaders.eachPair(
                context,
                headers,
                (name, value) -> add(context, RackHeaders.copy(name).toLowerCase(), value));
        if (this.status != SWITCHING) webSocket = null;
        boolean switches = this.status == SWITCHING && (webSocket != null || hijacker != null);
        if (!switches && (this.status < 200 || this.status > 999)) {
            throw argumentError(
                    context, "the status must be an Integer from 200 to 999, got " + status.inspect(context));
        }
    }

    /** What an app returned, as its status, headers and body. */
    public static RubyArray<?> triple(ThreadContext context, IRubyObject result) {
        IRubyObject triple = result instanceof PendingRequest pending ? pending.join(context) : result;
        if (!(triple instanceof RubyArray<?> parts) || parts.size() < 2 || parts.size() > 3) {
            String got = triple instanceof RubyArray<?> array
                    ? "an Array of " + array.size()
                    : RackHeaders.typeOf(context, triple);
            throw typeError(context, "a handler must return [status, headers, body], got " + got);
        }
        if (parts.size() == 3) return parts;
        // H2O takes a missing body as an empty one.
        return Create.newArray(context, parts.eltOk(0), parts.eltOk(1), Create.newEmptyArray(context));
    }

    static void send(ThreadContext context, RackCall call, IRubyObject result) {
        RackHijack hijack = call.hijack();
        if (hijack != null && hijack.isTaken()) {
            // The response means nothing, but middleware cleans up when its body is closed.
            if (result instanceof RubyArray<?> parts && parts.size() == 3) close(context, parts.eltOk(2));
            return;
        }
        RubyArray<?> parts = triple(context, result);
        IRubyObject body = parts.eltOk(2);
        try {
            new RackResponse(context, call, parts.eltOk(0), parts.eltOk(1)).sendWith(context, body);
        } finally {
            close(context, body);
        }
    }

    private void add(ThreadContext context, AsciiString name, IRubyObject value) {
        if (name.contentEquals("content-length")) {
            IRubyObject sole = value instanceof RubyArray<?> values && values.size() == 1 ? values.entry(0) : value;
            String digits = RubyStrings.octets(sole).strip();
            if (!LENGTH.matcher(digits).matches())
                throw argumentError(context, "invalid content-length " + value.inspect(context));
            declaredLength = Long.parseLong(digits);
            lengthWasReceived = value instanceof RackHeaders.ReceivedLength;
        } else if (Fallthrough.isInstruction(name)) {
            if (fallthrough == null) fallthrough = new Fallthrough();
            fallthrough.add(context, name, value);
        } else if (name.startsWith("rack.")) {
            if (name.contentEquals("rack.websocket")) webSocket = value;
            else if (name.contentEquals("rack.hijack") && !value.isNil()) hijacker = value;
        } else if (name.contentEquals("upgrade")) {
            upgrade = value;
        } else if (name.contentEquals("transfer-encoding")) {
            chunked = call.bridge().dialect() == RackDialect.RACK
                    && RubyStrings.octets(value).equalsIgnoreCase("chunked");
        } else if (!Headers.isHopByHop(name)) {
            RackHeaders.add(context, headers, name, value);
        }
    }

    private void sendWith(ThreadContext context, IRubyObject body) {
        call.awaitInputIfBeingSent(context);
        if (status == DECLINED) {
            HeaderEdits edits = HeaderEdits.in(context, call.env());
            call.answer(() -> decline(edits), () -> {});
        } else if (webSocket != null) {
            headers.add("upgrade", "websocket");
            WebSocketPeer.serve(context, call, webSocket, this::respond);
        } else if (hijacker != null) {
            hijack(context, hijacker);
        } else if (body instanceof ResponseStream stream) {
            FetchedResponse fetched = stream.claim(context);
            boolean head = call.request().isHead();
            call.answer(() -> respond(fetched.take(call.loop(), head)), fetched::discard);
        } else if (call.request().isHead() || !Response.allowsContent(status)) {
            respondLater(Body.omitted(declaredLength));
        } else if (chunked && body.respondsTo("each")) {
            stream(
                    context,
                    context.runtime.getClassFromPath("H2O::Native::Unchunked").callMethod(context, "new", body));
        } else if (body instanceof RubyArray<?> parts) {
            respondLater(Body.of(concatenate(parts)));
        } else if (body.isNil()) {
            respondLater(Body.EMPTY);
        } else {
            Body file = BodyFile.open(context, body, declaredLength, call.loop());
            if (file == null) stream(context, body);
            else respondLater(file);
        }
    }

    /** The application frames and encodes what follows the head. */
    private void hijack(ThreadContext context, IRubyObject application) {
        RackHijack hijack = call.hijack();
        if (hijack == null)
            throw argumentError(context, "the header rack.hijack needs rack.app and HTTP/1; see rack.hijack?");
        if (!application.respondsTo("call")) throw typeError(context, "the header rack.hijack must respond to call");
        if (upgrade != null) RackHeaders.add(context, headers, HttpHeaderNames.UPGRADE, upgrade);
        if (chunked) headers.add(HttpHeaderNames.TRANSFER_ENCODING, "chunked");
        headers.set("x-compress-hint", "off");
        long length = chunked || status == SWITCHING ? Body.UNKNOWN_LENGTH : declaredLength;
        application.callMethod(context, "call", hijack.take(context, true, length, this::respond));
    }

    private byte[] concatenate(RubyArray<?> parts) {
        RubyString[] strings = new RubyString[parts.size()];
        long size = 0;
        for (int i = 0; i < strings.length; i++) {
            strings[i] = parts.entry(i).asString();
            size += strings[i].size();
        }
        byte[] content = new byte[Math.toIntExact(size)];
        int at = 0;
        for (RubyString string : strings) {
            ByteList bytes = string.getByteList();
            System.arraycopy(bytes.unsafeBytes(), bytes.begin(), content, at, bytes.length());
            at += bytes.length();
        }
        if (lengthWasReceived || declaredLength < 0 || declaredLength >= size) return content;
        // In mruby String#size counts bytes, so a length that counts our characters means the whole body.
        boolean countsCharacters = declaredLength
                == Arrays.stream(strings).mapToLong(RubyString::strLength).sum();
        return countsCharacters ? content : Arrays.copyOf(content, (int) declaredLength);
    }

    private void stream(ThreadContext context, IRubyObject body) {
        boolean enumerable = body.respondsTo("each");
        if (!enumerable && !body.respondsTo("call")) {
            String hint = body instanceof RubyString ? "; put it in an Array" : "";
            throw typeError(context, "the body must respond to each, got " + RackHeaders.typeOf(context, body) + hint);
        }
        StreamingBody streamingBody = new StreamingBody(call, lengthWasReceived ? Body.UNKNOWN_LENGTH : declaredLength);
        streamingBody.open(this::respond);
        Block writer = Blocks.of(context, (inner, chunks) -> {
            streamingBody.write(inner, chunks.length == 0 ? inner.nil : chunks[0]);
            return inner.nil;
        });
        if (enumerable) Helpers.invoke(context, body, "each", writer);
        else callWithStream(context, body, streamingBody, writer);
        streamingBody.end();
    }

    private void callWithStream(ThreadContext context, IRubyObject body, StreamingBody streamingBody, Block writer) {
        Block finish = Blocks.of(context, (inner, _) -> {
            streamingBody.end();
            return inner.nil;
        });
        IRubyObject[] arguments = {body, call.input(), context.runtime.newProc(Block.Type.PROC, finish)};
        Helpers.invoke(context, context.runtime.getClassFromPath("H2O::Stream"), "serve", arguments, writer);
    }

    public static void close(ThreadContext context, IRubyObject body) {
        boolean plain = body.getMetaClass().equals(context.runtime.getArray()) || body instanceof ResponseStream;
        if (plain || !body.respondsTo("close")) return;
        try {
            body.callMethod(context, "close");
        } catch (RaiseException _) {
            // As in H2O: the response has gone, and a failed close does not change it.
        }
    }

    private void respondLater(Body body) {
        call.answer(() -> respond(body), () -> body.close(null));
    }

    // On the loop.

    private void respond(Body body) {
        Exchange exchange = call.exchange();
        applyCommon(exchange);
        exchange.respond(new Response(status, headers, body));
    }

    private void decline(@Nullable HeaderEdits edits) {
        Exchange exchange = call.exchange();
        if (edits != null) edits.applyTo(exchange);
        applyCommon(exchange);
        if (fallthrough != null) fallthrough.instructNextHandlers(exchange);
        exchange.carry(headers);
        exchange.next();
    }

    private void applyCommon(Exchange exchange) {
        if (fallthrough != null) fallthrough.setVariables(exchange);
        Preloads.push(exchange, headers);
    }
}
