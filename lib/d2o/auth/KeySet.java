package d2o.auth;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jose4j.json.JsonUtil;
import org.jose4j.jwa.AlgorithmConstraints;
import org.jose4j.jwa.AlgorithmConstraints.ConstraintType;
import org.jose4j.jwk.JsonWebKey;
import org.jose4j.jws.JsonWebSignature;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/** The keys that may have signed a token. No key that a token brings or points to is ever used. */
public record KeySet(List<VerificationKey> keys) {
    /**
     * Reads a JWK Set (RFC 7517, 5), and leaves out the keys that cannot verify a signature.
     *
     * @param problems is told why, unless the key is one for encryption, which providers publish in the same set
     */
    @SuppressWarnings("unchecked")
    public static KeySet parse(String json, @Nullable String algorithm, Consumer<String> problems)
            throws JoseException {
        if (!(JsonUtil.parseJson(json).get("keys") instanceof List<?> members)) {
            throw new JoseException("it has no list of \"keys\"");
        }
        List<VerificationKey> usable = new ArrayList<>();
        for (int i = 0; i < members.size(); i++) {
            if (!(members.get(i) instanceof Map<?, ?> jwk) || "enc".equals(jwk.get("use"))) continue;
            try {
                usable.add(VerificationKey.of(JsonWebKey.Factory.newJwk((Map<String, Object>) jwk), algorithm));
            } catch (JoseException | RuntimeException e) {
                problems.accept("key %d is not used: %s".formatted(i + 1, e.getMessage()));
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
