package d2o.auth;

import static org.jose4j.jwe.ContentEncryptionAlgorithmIdentifiers.AES_256_GCM;
import static org.jose4j.jwe.KeyManagementAlgorithmIdentifiers.DIRECT;

import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.jose4j.jwa.AlgorithmConstraints;
import org.jose4j.jwa.AlgorithmConstraints.ConstraintType;
import org.jose4j.jwe.JsonWebEncryption;
import org.jose4j.keys.AesKey;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/** Encrypts what a client keeps for us, as a compact JWE, so that it can neither read nor change it. */
public final class CookieEncryptor {
    private final AesKey key;

    /** Each purpose has a key of its own, so a value made for one is worthless for another. */
    public CookieEncryptor(byte[] secret, byte[] purpose) {
        this.key = new AesKey(new HmacUtils(HmacAlgorithms.HMAC_SHA_256, secret).hmac(purpose));
    }

    public String encrypt(byte[] plain) {
        JsonWebEncryption message = message();
        message.setAlgorithmHeaderValue(DIRECT);
        message.setEncryptionMethodHeaderParameter(AES_256_GCM);
        message.setPlaintext(plain);
        try {
            return message.getCompactSerialization();
        } catch (JoseException e) {
            throw new IllegalStateException("every JDK has AES-GCM", e);
        }
    }

    /** Null for anything that {@link #encrypt} has not made. */
    public byte @Nullable [] decrypt(String text) {
        JsonWebEncryption message = message();
        try {
            message.setCompactSerialization(text);
            return message.getPlaintextBytes();
        } catch (JoseException | RuntimeException _) {
            return null;
        }
    }

    private JsonWebEncryption message() {
        JsonWebEncryption message = new JsonWebEncryption();
        message.setKey(key);
        message.setAlgorithmConstraints(new AlgorithmConstraints(ConstraintType.PERMIT, DIRECT));
        message.setContentEncryptionAlgorithmConstraints(new AlgorithmConstraints(ConstraintType.PERMIT, AES_256_GCM));
        return message;
    }
}
