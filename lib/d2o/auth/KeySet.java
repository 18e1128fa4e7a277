package d2o.auth;

import java.util.ArrayList;
import java.util.List;
import org.jose4j.jwa.AlgorithmConstraints;
import org.jose4j.jwa.AlgorithmConstraints.ConstraintType;
import org.jose4j.jwk.JsonWebKey;
import org.jose4j.jwk.JsonWebKeySet;
import org.jose4j.jws.JsonWebSignature;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/** The keys that may have signed a token. No key that a token brings or points to is ever used. */
public record KeySet(List<VerificationKey> keys) {
    /** Reads a JWK Set (RFC 7517, 5), and leaves out the keys that cannot verify a signature. */
    public static KeySet parse(String json, @Nullable String algorithm) throws JoseException {
        List<VerificationKey> usable = new ArrayList<>();
        for (JsonWebKey jwk : new JsonWebKeySet(json).getJsonWebKeys()) {
            try {
                usable.add(VerificationKey.of(jwk, algorithm));
            } catch (JoseException _) {
                // Providers publish keys for encryption in the same set.
            }
        }
        return new KeySet(List.copyOf(usable));
    }

    /** The payload of a compact JWS, or null if none of these keys has signed it. Throws if it is malformed. */
    public byte @Nullable [] verify(String token) throws JoseException {
        JsonWebSignature header = read(token);
        String id = header.getKeyIdHeaderValue();
        for (VerificationKey key : keys) {
            if (id != null && key.id() != null && !id.equals(key.id())) continue;
            if (!key.algorithm().equals(header.getAlgorithmHeaderValue())) continue;
            // It would remember the outcome with an earlier key.
            JsonWebSignature signature = read(token);
            signature.setAlgorithmConstraints(new AlgorithmConstraints(ConstraintType.PERMIT, key.algorithm()));
            signature.setKey(key.key());
            if (signature.verifySignature()) return signature.getPayloadBytes();
        }
        return null;
    }

    private static JsonWebSignature read(String token) throws JoseException {
        JsonWebSignature signature = new JsonWebSignature();
        signature.setCompactSerialization(token);
        return signature;
    }
}
