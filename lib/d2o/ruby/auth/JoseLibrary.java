package d2o.ruby.auth;

import static org.jruby.api.Error.argumentError;

import d2o.auth.CookieEncryptor;
import d2o.auth.KeySet;
import d2o.auth.VerificationKey;
import d2o.ruby.interop.RubyStrings;
import java.util.List;
import java.util.function.Consumer;
import org.jose4j.lang.JoseException;
import org.jruby.Ruby;
import org.jruby.RubyClass;
import org.jruby.RubyModule;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.Block;
import org.jruby.runtime.ObjectAllocator;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** The Java half of {@code ruby/d2o/token_verifier.rb}, which loads it. */
public final class JoseLibrary {
    private JoseLibrary() {}

    public static void load(Ruby runtime) {
        ThreadContext context = runtime.getCurrentContext();
        RubyModule namespace = runtime.getClassFromPath("H2O::Native");
        namespace
                .defineClassUnder(context, "KeySet", runtime.getObject(), ObjectAllocator.NOT_ALLOCATABLE_ALLOCATOR)
                .defineMethods(context, RubyKeySet.class);
        namespace
                .defineClassUnder(context, "Encryptor", runtime.getObject(), ObjectAllocator.NOT_ALLOCATABLE_ALLOCATOR)
                .defineMethods(context, RubyEncryptor.class);
    }

    /** Each factory takes an algorithm or nil, and raises {@code ArgumentError} with what is wrong with the key. */
    @SuppressWarnings("serial")
    public static final class RubyKeySet extends RubyObject {
        private interface Reader {
            KeySet read(@Nullable String algorithm) throws JoseException;
        }

        private final KeySet keys;
        private final RememberedTokens verified = new RememberedTokens(this::payloadOf);

        private RubyKeySet(ThreadContext context, IRubyObject type, IRubyObject algorithm, Reader reader) {
            super(context.runtime, (RubyClass) type);
            try {
                keys = reader.read(algorithm.isNil() ? null : algorithm.toString());
            } catch (JoseException | ClassCastException e) {
                throw argumentError(context, e.getMessage());
            }
        }

        /** Yields what is wrong with each key that it leaves out. */
        @JRubyMethod(name = "from_jwks", meta = true)
        public static IRubyObject fromJwks(
                ThreadContext context, IRubyObject type, IRubyObject json, IRubyObject algorithm, Block block) {
            Consumer<String> problems = problem -> block.yield(context, RubyStrings.text(context.runtime, problem));
            return new RubyKeySet(context, type, algorithm, name -> KeySet.parse(json.toString(), name, problems));
        }

        @JRubyMethod(name = "from_key", meta = true)
        public static IRubyObject fromKey(
                ThreadContext context, IRubyObject type, IRubyObject text, IRubyObject algorithm) {
            return new RubyKeySet(
                    context,
                    type,
                    algorithm,
                    name -> new KeySet(List.of(VerificationKey.parse(text.toString(), name))));
        }

        @JRubyMethod(name = "from_secret", meta = true)
        public static IRubyObject fromSecret(
                ThreadContext context, IRubyObject type, IRubyObject secret, IRubyObject algorithm) {
            byte[] bytes = secret.asString().getBytes();
            return new RubyKeySet(
                    context, type, algorithm, name -> new KeySet(List.of(VerificationKey.ofSecret(bytes, name))));
        }

        /**
         * What the block makes of the token's payload; nil unless one of these keys has signed it. The value is
         * remembered, so a token that comes again costs one look-up.
         */
        @JRubyMethod
        public IRubyObject verify(ThreadContext context, IRubyObject token, Block reader) {
            return verified.read(context, token, reader);
        }

        private byte @Nullable [] payloadOf(String token) {
            try {
                return keys.verify(token);
            } catch (JoseException | RuntimeException _) {
                // The library casts the members of a header without looking at their types.
                return null;
            }
        }
    }

    @SuppressWarnings("serial")
    public static final class RubyEncryptor extends RubyObject {
        private final CookieEncryptor encryptor;
        private final RememberedTokens decrypted;

        private RubyEncryptor(RubyClass type, CookieEncryptor encryptor) {
            super(type.getRuntime(), type);
            this.encryptor = encryptor;
            this.decrypted = new RememberedTokens(encryptor::decrypt);
        }

        @JRubyMethod(meta = true)
        public static IRubyObject derive(
                ThreadContext context, IRubyObject type, IRubyObject secret, IRubyObject purpose) {
            return new RubyEncryptor(
                    (RubyClass) type,
                    new CookieEncryptor(
                            secret.asString().getBytes(), purpose.asString().getBytes()));
        }

        @JRubyMethod
        public IRubyObject encrypt(ThreadContext context, IRubyObject plain) {
            return RubyStrings.text(
                    context.runtime, encryptor.encrypt(plain.asString().getBytes()));
        }

        /** What the block makes of the plain text, which is remembered; nil for anything that {@code encrypt} has not made. */
        @JRubyMethod
        public IRubyObject decrypt(ThreadContext context, IRubyObject text, Block reader) {
            return decrypted.read(context, text, reader);
        }
    }
}
