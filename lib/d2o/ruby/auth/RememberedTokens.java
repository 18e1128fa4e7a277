package d2o.ruby.auth;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import d2o.ruby.interop.RubyStrings;
import java.util.function.Function;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** What a script has made of genuine tokens, so that one which comes again costs a look-up. */
final class RememberedTokens {
    /** What is made of a token takes a few times its size. */
    private static final int MAX_TOKEN_BYTES = 2 * 1024 * 1024;

    private final Function<String, byte @Nullable []> payloadOf;
    private final Cache<String, IRubyObject> values = Caffeine.newBuilder()
            .maximumWeight(MAX_TOKEN_BYTES)
            .<String, IRubyObject>weigher((token, _) -> token.length())
            .build();

    /** @param payloadOf gives null for a token that is not genuine */
    RememberedTokens(Function<String, byte @Nullable []> payloadOf) {
        this.payloadOf = payloadOf;
    }

    /** What {@code reader} makes of the token's payload; nil unless the token is genuine. */
    IRubyObject read(ThreadContext context, IRubyObject token, Block reader) {
        String text = RubyStrings.octets(token);
        IRubyObject known = values.getIfPresent(text);
        if (known != null) return known;
        byte[] payload = payloadOf.apply(text);
        if (payload == null) return context.nil;
        IRubyObject value = reader.yield(context, RubyStrings.text(context.runtime, payload));
        values.put(text, value);
        return value;
    }
}
