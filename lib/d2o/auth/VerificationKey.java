package d2o.auth;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayInputStream;
import java.security.GeneralSecurityException;
import java.security.Key;
import java.security.KeyFactory;
import java.security.PublicKey;
import java.security.cert.CertificateFactory;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.X509EncodedKeySpec;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jose4j.jwa.AlgorithmFactoryFactory;
import org.jose4j.jwk.EllipticCurveJsonWebKey;
import org.jose4j.jwk.JsonWebKey;
import org.jose4j.jwk.OctetKeyPairJsonWebKey;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.keys.HmacKey;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/**
 * A key with the one algorithm that it may be used with (RFC 8725, 3.1). Each factory takes the algorithm for a key
 * that names none; without one, it is the usual one for the key's type.
 */
public record VerificationKey(@Nullable String id, Key key, String algorithm) {
    private static final Pattern PEM =
            Pattern.compile("-----BEGIN (PUBLIC KEY|CERTIFICATE)-----([\\w+/=\\s]+)-----END \\1-----");

    public static VerificationKey ofSecret(byte[] secret, @Nullable String algorithm) throws JoseException {
        // Anyone can sign with a public key that is taken for a secret.
        if (new String(secret, US_ASCII).contains("-----BEGIN ")) throw new JoseException("it is a key in PEM");
        return checked(null, new HmacKey(secret), algorithm == null ? "HS256" : algorithm);
    }

    /** Reads a public key or a certificate in PEM, or one JWK. */
    public static VerificationKey parse(String text, @Nullable String algorithm) throws JoseException {
        String bare = text.replace("\uFEFF", "").strip();
        if (bare.startsWith("{")) return of(JsonWebKey.Factory.newJwk(bare), algorithm);
        Matcher pem = PEM.matcher(bare);
        if (!pem.find()) throw new JoseException("expected a PUBLIC KEY or a CERTIFICATE in PEM, or a JWK");
        try {
            byte[] der = Base64.getMimeDecoder().decode(pem.group(2));
            PublicKey key = pem.group(1).equals("CERTIFICATE") ? keyOfCertificate(der) : publicKey(der);
            return of(PublicJsonWebKey.Factory.newPublicJwk(key), algorithm);
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw new JoseException("its PEM is damaged: " + e.getMessage(), e);
        }
    }

    static VerificationKey of(JsonWebKey jwk, @Nullable String algorithm) throws JoseException {
        if (!(jwk instanceof PublicJsonWebKey)) throw new JoseException("it is not a public key");
        boolean verifies = (jwk.getUse() == null || jwk.getUse().equals("sig"))
                && (jwk.getKeyOps() == null || jwk.getKeyOps().contains("verify"));
        if (!verifies) throw new JoseException("it is not for signatures");
        if (jwk.getAlgorithm() != null) return checked(jwk.getKeyId(), jwk.getKey(), jwk.getAlgorithm());
        return checked(jwk.getKeyId(), jwk.getKey(), algorithm == null ? usualAlgorithm(jwk) : algorithm);
    }

    private static VerificationKey checked(@Nullable String id, Key key, String algorithm) throws JoseException {
        // This refuses a key that is too short, one of another type, and any key for "none".
        AlgorithmFactoryFactory.getInstance()
                .getJwsAlgorithmFactory()
                .getAlgorithm(algorithm)
                .validateVerificationKey(key);
        if (algorithm.startsWith("HS") != key instanceof HmacKey) {
            throw new JoseException("it cannot be used with " + algorithm);
        }
        return new VerificationKey(id, key, algorithm);
    }

    private static String usualAlgorithm(JsonWebKey jwk) {
        return switch (jwk) {
            case EllipticCurveJsonWebKey ec ->
                switch (ec.getCurveName()) {
                    case "P-384" -> "ES384";
                    case "P-521" -> "ES512";
                    default -> "ES256";
                };
            case OctetKeyPairJsonWebKey _ -> "EdDSA";
            default -> "RS256";
        };
    }

    private static PublicKey keyOfCertificate(byte[] der) throws GeneralSecurityException {
        return CertificateFactory.getInstance("X.509")
                .generateCertificate(new ByteArrayInputStream(der))
                .getPublicKey();
    }

    private static PublicKey publicKey(byte[] der) throws GeneralSecurityException {
        for (String type : List.of("RSA", "EC", "EdDSA")) {
            try {
                return KeyFactory.getInstance(type).generatePublic(new X509EncodedKeySpec(der));
            } catch (InvalidKeySpecException _) {
                // It may be of the next type.
            }
        }
        throw new InvalidKeySpecException("it is no RSA, EC or EdDSA key");
    }
}
