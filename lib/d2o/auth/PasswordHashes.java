package d2o.auth;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import at.favre.lib.crypto.bcrypt.BCrypt;
import at.favre.lib.crypto.bcrypt.LongPasswordStrategies;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.Crypt;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.codec.digest.Md5Crypt;

/** The password hashes that Apache's {@code htpasswd} writes. Comparisons take constant time. */
public final class PasswordHashes {
    private static final String SALT = "[./0-9A-Za-z]";

    private static final Map<Pattern, BiPredicate<byte[], String>> SCHEMES = Map.of(
            Pattern.compile("\\{SHA}[+/0-9A-Za-z]{27}="),
            (password, hash) -> same(hash, sha1(password)),
            Pattern.compile("\\$apr1\\$" + SALT + "{1,8}\\$" + SALT + "{22}"),
            (password, hash) -> same(hash, Md5Crypt.apr1Crypt(password, hash)),
            Pattern.compile("\\$2[aby]\\$\\d\\d\\$" + SALT + "{53}"),
            PasswordHashes::bcryptMatches,
            Pattern.compile(
                    "\\$[156]\\$(rounds=\\d{1,9}\\$)?" + SALT + "{1,16}\\$" + SALT + "{22,86}|" + SALT + "{13}"),
            (password, hash) -> same(hash, Crypt.crypt(password, hash)));

    private PasswordHashes() {}

    public static boolean isKnown(String hash) {
        return SCHEMES.keySet().stream().anyMatch(form -> form.matcher(hash).matches());
    }

    /** False for a hash that is not known. Most schemes are slow on purpose, so never call this on a loop. */
    public static boolean matches(byte[] password, String hash) {
        // The library wipes the array that it is given.
        return SCHEMES.entrySet().stream()
                .filter(scheme -> scheme.getKey().matcher(hash).matches())
                .anyMatch(scheme -> scheme.getValue().test(password.clone(), hash));
    }

    public static String apr1(byte[] password, String salt) {
        return Md5Crypt.apr1Crypt(password, salt);
    }

    public static String sha1(byte[] password) {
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
