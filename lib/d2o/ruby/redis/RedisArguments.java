package d2o.ruby.redis;

import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.toInt;
import static org.jruby.api.Error.argumentError;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Position;
import d2o.dial.ClientTlsFiles;
import d2o.dial.ClientTlsOptions;
import d2o.http.Authority;
import d2o.redis.RedisOptions;
import d2o.redis.RedisSockets;
import d2o.redis.RedisUrl;
import d2o.ruby.interop.RubyStrings;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.jruby.RubyArray;
import org.jruby.api.Create;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** Converts what a script gives to {@code H2O::Redis}. */
final class RedisArguments {
    private static final Position SCRIPT = new Position("H2O::Redis", 1, 1, 0, "", null);

    private RedisArguments() {}

    static List<String> octets(IRubyObject array) {
        return Arrays.stream(array.convertToArray().toJavaArrayMaybeUnsafe())
                .map(RubyStrings::octets)
                .toList();
    }

    static RedisOptions options(ThreadContext context, RedisSockets sockets, IRubyObject[] args) {
        Authority address = Authority.parse(RubyStrings.octets(args[0]));
        if (address == null) throw argumentError(context, "invalid address " + args[0].inspect(context));
        return new RedisOptions(
                address,
                args[5].isNil() ? null : tls(context, sockets, args[5].convertToArray()),
                octets(args[1]),
                toInt(context, args[2]),
                seconds(args[3]),
                seconds(args[4]),
                RedisOptions.DEFAULT_BUFFER_BYTES);
    }

    static IRubyObject parseUrl(ThreadContext context, IRubyObject text) {
        RedisUrl url;
        try {
            url = RedisUrl.parse(RubyStrings.octets(text));
        } catch (IllegalArgumentException e) {
            throw argumentError(context, "url: " + e.getMessage());
        }
        String path = url.address().unixPath();
        return Create.newArray(
                context,
                List.of(
                        asBoolean(context, url.tls()),
                        textOrNil(context, path == null ? url.address().bareHost() : path),
                        asFixnum(context, url.address().port()),
                        textOrNil(context, url.user()),
                        textOrNil(context, url.password()),
                        asFixnum(context, url.db())));
    }

    private static ClientTlsOptions tls(ThreadContext context, RedisSockets sockets, RubyArray<?> paths) {
        try {
            return sockets.tlsOptions(
                    new ClientTlsFiles(file(paths.entry(0)), file(paths.entry(1)), file(paths.entry(2))));
        } catch (ConfigError e) {
            throw argumentError(context, e.summary());
        }
    }

    private static @Nullable Node file(IRubyObject path) {
        return path.isNil() ? null : new Node.Scalar(SCRIPT, path.asJavaString(), SCRIPT.line());
    }

    private static IRubyObject textOrNil(ThreadContext context, @Nullable String octets) {
        return octets == null ? context.nil : RubyStrings.text(context.runtime, octets);
    }

    private static Duration seconds(IRubyObject value) {
        return Duration.ofNanos((long) (Math.min(value.convertToFloat().getValue(), 1e9) * 1e9));
    }
}
