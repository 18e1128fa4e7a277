package d2o.testing;

import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.jose4j.json.JsonUtil;
import org.jose4j.jwk.JsonWebKeySet;
import org.jose4j.jwk.RsaJsonWebKey;
import org.jose4j.jwk.RsaJwkGenerator;
import org.jose4j.jws.JsonWebSignature;

/** Signs tokens with RS256, as {@code https://id.example.com} for the audience {@code shop}, and publishes its key. */
public final class TokenIssuer implements AutoCloseable {
    private final RsaJsonWebKey key = Unchecked.get(() -> RsaJwkGenerator.generateJwk(2048));
    private final MockBackend server;

    public TokenIssuer() {
        key.setKeyId("one");
        String keys = new JsonWebKeySet(key).toJson();
        server = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: " + keys.length() + "\r\n\r\n" + keys);
    }

    public String jwksUrl() {
        return server.url("/jwks");
    }

    /** A whole header line. */
    public String authorization(String user, Map<String, String> moreClaims) {
        Map<String, Object> claims = new HashMap<>(moreClaims);
        long expiry = Instant.now().getEpochSecond() + 3600;
        claims.putAll(Map.of("iss", "https://id.example.com", "aud", "shop", "sub", user, "exp", expiry));
        var token = new JsonWebSignature();
        token.setAlgorithmHeaderValue("RS256");
        token.setKeyIdHeaderValue(key.getKeyId());
        token.setKey(key.getPrivateKey());
        token.setPayload(JsonUtil.toJson(claims));
        return "authorization: Bearer " + Unchecked.get(token::getCompactSerialization);
    }

    @Override
    public void close() {
        server.close();
    }
}
