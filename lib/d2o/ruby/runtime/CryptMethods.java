package d2o.ruby.runtime;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import at.favre.lib.crypto.bcrypt.BCrypt;
import at.favre.lib.crypto.bcrypt.LongPasswordStrategies;
import d2o.ruby.interop.RubyStrings;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.codec.digest.Md5Crypt;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Convert;
import org.jruby.api.Define;
import org.jruby.api.Error;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code H2O::Crypt}: the password hashes that Apache's {@code htpasswd} writes. Comparisons take constant time. */
public final class CryptMethods {
    private static final String SALT = "[./0-9A-Za-z]";

    private static final Map<Pattern, BiPredicate<byte[], String>> SCHEMES = Map.of(
            Pattern.compile("\\{SHA}[+/0-9A-Za-z]{27}="),
            (password, hash) -> same(hash, sha1(password)),
            Pattern.compile("\\$apr1\\$" + SALT + "{1,8}\\$" + SALT + "{22}"),
            (password, hash) -> same(hash, Md5Crypt.apr1Crypt(password, hash)),
            Pattern.compile("\\$2[aby]\\$\\d\\d\\$" + SALT + "{53}"),
            CryptMethods::bcryptMatches,
            Pattern.compile(
                    "\\$[156]\\$(rounds=\\d{1,9}\\$)?" + SALT + "{1,16}\\$" + SALT + "{22,86}|" + SALT + "{13}"),
            (password, hash) -> same(hash, org.apache.commons.codec.digest.Crypt.crypt(password, hash)));

    private CryptMethods() {}

    static void define(ThreadContext context) {
        Define.defineModule(context, "H2O")
                .defineModuleUnder(context, "Crypt")
                .defineMethods(context, CryptMethods.class);
    }

    @JRubyMethod(name = "known?", meta = true)
    public static IRubyObject isKnown(ThreadContext context, IRubyObject self, IRubyObject hash) {
        String text = RubyStrings.octets(hash);
        return Convert.asBoolean(
                context,
                SCHEMES.keySet().stream().anyMatch(form -> form.matcher(text).matches()));
    }

    /** False for a hash that is not known. It can take long, so scripts offload it. */
    @JRubyMethod(name = "match?", meta = true)
    public static IRubyObject matches(ThreadContext context, IRubyObject self, IRubyObject password, IRubyObject hash) {
        String text = RubyStrings.octets(hash);
        boolean matches = SCHEMES.entrySet().stream()
                .filter(scheme -> scheme.getKey().matcher(text).matches())
                .anyMatch(scheme -> scheme.getValue().test(password.asString().getBytes(), text));
        return Convert.asBoolean(context, matches);
    }

    @JRubyMethod(meta = true)
    public static IRubyObject apr1(ThreadContext context, IRubyObject self, IRubyObject password, IRubyObject salt) {
        try {
            return RubyStrings.text(
                    context.runtime, Md5Crypt.apr1Crypt(password.asString().getBytes(), RubyStrings.octets(salt)));
        } catch (IllegalArgumentException e) {
            throw Error.argumentError(context, e.getMessage());
        }
    }

    @JRubyMethod(meta = true)
    public static IRubyObject sha1(ThreadContext context, IRubyObject self, IRubyObject password) {
        return RubyStrings.text(context.runtime, sha1(password.asString().getBytes()));
    }

    private static String sha1(byte[] password) {
        return "{SHA}" + Base64.getEncoder().encodeToString(DigestUtils.sha1(password));
    }

    /** Like Apache, it looks at no more than the first 72 bytes. */
    private static boolean bcryptMatches(byte[] password, String hash) {
        BCrypt.Version version = BCrypt.Version.VERSION_2Y;
        return BCrypt.verifyer(version, LongPasswordStrategies.truncate(version))
                .verify(password, hash.getBytes(ISO_8859_1))
                .verified;
    }

    private static boolean same(String expected, String actual) {
        return MessageDigest.isEqual(expected.getBytes(ISO_8859_1), actual.getBytes(ISO_8859_1));
    }
}
