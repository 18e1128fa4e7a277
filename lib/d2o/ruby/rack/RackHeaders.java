package d2o.ruby.rack;

import static org.jruby.api.Error.argumentError;
import static org.jruby.api.Error.typeError;

import d2o.http.Headers;
import d2o.http.Response;
import d2o.ruby.interop.Blocks;
import d2o.ruby.interop.RubyStrings;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.util.AsciiString;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jcodings.specific.UTF8Encoding;
import org.jruby.Ruby;
import org.jruby.RubyArray;
import org.jruby.RubyHash;
import org.jruby.RubyString;
import org.jruby.api.Create;
import org.jruby.runtime.Block;
import org.jruby.runtime.Helpers;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;

/** Headers from and to Ruby. What a script gives is checked here, so that it cannot inject a field. */
public final class RackHeaders {
    private RackHeaders() {}

    /** Reads the headers of a response, with their names in lower case. */
    public static Headers read(ThreadContext context, IRubyObject source) {
        Headers headers = new Headers();
        eachPair(
                context,
                source,
                (name, value) -> add(context, headers, copy(name).toLowerCase(), value));
        return headers;
    }

    /** Visits a Hash, an Array of pairs, or anything whose {@code each} yields pairs. */
    public static void eachPair(
            ThreadContext context, IRubyObject source, BiConsumer<IRubyObject, IRubyObject> action) {
        if (source instanceof RubyHash hash) {
            hash.visitAll(context, (_, _, name, value, _) -> action.accept(name, value));
            return;
        }
        if (!source.respondsTo("each"))
            throw typeError(context, "headers must be a Hash, got " + typeOf(context, source));
        Block visitor = Blocks.of(context, (_, yielded) -> {
            IRubyObject[] pair = yielded.length == 1 && yielded[0] instanceof RubyArray<?> array
                    ? array.toJavaArrayMaybeUnsafe()
                    : yielded;
            if (pair.length != 2) throw typeError(context, "each header must be a pair of name and value");
            action.accept(pair[0], pair[1]);
            return context.nil;
        });
        Helpers.invoke(context, source, "each", visitor);
    }

    /** Adds one field for each element of an Array, and for each line of a String. */
    public static void add(ThreadContext context, Headers headers, CharSequence name, IRubyObject value) {
        if (!Headers.isValidName(name)) throw argumentError(context, "invalid header name " + inspect(context, name));
        if (value instanceof RubyArray<?> values) {
            for (IRubyObject each : values.toJavaArrayMaybeUnsafe()) addLines(context, headers, name, copy(each));
        } else {
            addLines(context, headers, name, copy(value));
        }
    }

    /**
     * The headers of a response that a script has asked for.
     *
     * @param separator what joins repeated fields; with a comma, several cookies come as an Array
     */
    static RubyHash toHash(ThreadContext context, Response response, String separator) {
        Headers headers = response.headers().removeHopByHop().remove("content-length");
        Ruby runtime = context.runtime;
        RubyHash hash = RubyHash.newHash(runtime);
        Map<RubyString, List<String>> repeated = new HashMap<>();
        for (int i = 0; i < headers.size(); i++) {
            RubyString name = key(runtime, AsciiString.of(headers.name(i)).toLowerCase());
            IRubyObject earlier = hash.internalPut(name, RubyStrings.text(runtime, headers.value(i)));
            if (earlier == null) continue;
            repeated.computeIfAbsent(name, _ -> new ArrayList<>(List.of(RubyStrings.octets(earlier))))
                    .add(headers.value(i).toString());
        }
        repeated.forEach((name, values) -> hash.fastASet(name, join(context, name, values, separator)));
        long length = response.body().length();
        if (length >= 0 && Response.allowsContent(response.status())) {
            hash.fastASet(key(runtime, HttpHeaderNames.CONTENT_LENGTH), new ReceivedLength(runtime, length));
        }
        return hash;
    }

    /** Whether a value belongs among the headers of a request that a script makes. */
    static boolean isToBeSent(IRubyObject value) {
        return !value.isNil() && !(value instanceof ForThisHop);
    }

    public static AsciiString copy(IRubyObject text) {
        ByteList bytes = text.asString().getByteList();
        return new AsciiString(bytes.unsafeBytes(), bytes.begin(), bytes.length(), true);
    }

    static String typeOf(ThreadContext context, IRubyObject value) {
        return value.isNil() ? "nil" : value.getType().getName(context);
    }

    private static RubyString key(Ruby runtime, AsciiString name) {
        RubyString key = RubyStrings.text(runtime, name);
        key.setFrozen(true);
        return key;
    }

    private static IRubyObject join(ThreadContext context, RubyString name, List<String> values, String separator) {
        if (separator.equals("\n") || !name.toString().equals("set-cookie")) {
            return RubyStrings.text(context.runtime, String.join(separator, values));
        }
        return Create.newArray(
                context,
                values.stream()
                        .<IRubyObject>map(value -> RubyStrings.text(context.runtime, value))
                        .toList());
    }

    private static void addLines(ThreadContext context, Headers headers, CharSequence name, AsciiString value) {
        if (value.indexOf('\n', 0) < 0) {
            addLine(context, headers, name, value);
            return;
        }
        for (AsciiString line : value.split('\n')) {
            if (!line.trim().isEmpty()) addLine(context, headers, name, line);
        }
    }

    private static void addLine(ThreadContext context, Headers headers, CharSequence name, AsciiString line) {
        int start = 0;
        int end = line.length();
        while (start < end && isBlank(line.byteAt(start))) start++;
        while (start < end && isBlank(line.byteAt(end - 1))) end--;
        AsciiString value = line.subSequence(start, end, false);
        if (!Headers.isValidValue(value)) {
            throw argumentError(
                    context, "the header " + name + " holds a control character: " + inspect(context, value));
        }
        headers.add(name, value);
    }

    private static boolean isBlank(byte b) {
        return b == ' ' || b == '\t' || b == '\r';
    }

    private static String inspect(ThreadContext context, CharSequence octets) {
        return RubyStrings.text(context.runtime, octets).inspect(context).toString();
    }

    /**
     * The {@code content-length} of a response that a script received. If the script passes it on with a body of its
     * own, it is out of date rather than a wish to cut that body short.
     */
    @SuppressWarnings("serial")
    static final class ReceivedLength extends RubyString {
        ReceivedLength(Ruby runtime, long length) {
            super(
                    runtime,
                    runtime.getString(),
                    new ByteList(RubyStrings.bytes("" + length), UTF8Encoding.INSTANCE, false));
        }
    }

    /**
     * In env, a client's {@code connection} header and the fields that it names. They go no further. Dropping them by
     * name instead would let a client take out any header that a script sets.
     */
    @SuppressWarnings("serial")
    static final class ForThisHop extends RubyString {
        ForThisHop(RubyString value) {
            super(value.getRuntime(), value.getRuntime().getString(), value.getByteList());
        }
    }
}
