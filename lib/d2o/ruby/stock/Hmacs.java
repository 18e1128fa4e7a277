package d2o.ruby.stock;

import static java.nio.charset.StandardCharsets.US_ASCII;

import d2o.ruby.interop.RubyStrings;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import java.util.Locale;
import java.util.function.UnaryOperator;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jruby.RubyModule;
import org.jruby.RubyString;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;
import org.jspecify.annotations.Nullable;

/** {@code OpenSSL::HMAC.digest} and its kin on the JDK, which uses the CPU's instructions for SHA where JRuby's own does not. */
public final class Hmacs {
    private Hmacs() {}

    @JRubyMethod(name = "use_jdk_for_hmac", meta = true)
    public static IRubyObject useJdk(ThreadContext context, IRubyObject self, IRubyObject hmac, IRubyObject digest) {
        RubyModule methods = hmac.singletonClass(context);
        wrap(context, methods, "digest", (RubyModule) digest, bytes -> bytes);
        wrap(
                context,
                methods,
                "hexdigest",
                (RubyModule) digest,
                bytes -> HexFormat.of().formatHex(bytes).getBytes(US_ASCII));
        return context.nil;
    }

    private static void wrap(
            ThreadContext context, RubyModule methods, String name, RubyModule digest, UnaryOperator<byte[]> format) {
        WrappedMethod.wrap(context, methods, name, (caller, _, args, original) -> {
            if (args.length != 3 || !(args[1] instanceof RubyString key && args[2] instanceof RubyString data))
                return original.get();
            String algorithm = algorithm(digest.isInstance(args[0]) ? args[0].callMethod(caller, "name") : args[0]);
            if (algorithm == null) return original.get();
            return RubyStrings.binary(caller.runtime, format.apply(sign(algorithm, key, data.getByteList())));
        });
    }

    /** Null for any other, which stays JRuby's to compute or to refuse. */
    private static @Nullable String algorithm(IRubyObject name) {
        if (!(name instanceof RubyString)) return null;
        return switch (RubyStrings.octets(name).toUpperCase(Locale.ROOT)) {
            case "SHA1" -> "HmacSHA1";
            case "SHA256" -> "HmacSHA256";
            case "SHA384" -> "HmacSHA384";
            case "SHA512" -> "HmacSHA512";
            default -> null;
        };
    }

    private static byte[] sign(String algorithm, RubyString key, ByteList data) {
        try {
            Mac mac = Mac.getInstance(algorithm);
            // The JDK refuses an empty key. A key is padded with zeros, so this one is the same.
            mac.init(new SecretKeySpec(key.isEmpty() ? new byte[1] : key.getBytes(), algorithm));
            mac.update(data.unsafeBytes(), data.begin(), data.length());
            return mac.doFinal();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }
}
