package d2o.tls;

import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.NoSuchElementException;
import java.util.function.Consumer;
import org.wildfly.security.asn1.ASN1;
import org.wildfly.security.asn1.DERDecoder;
import org.wildfly.security.asn1.DEREncoder;

/** Decodes private keys. The JDK reads only PKCS#8, so the older formats get wrapped in it (RFC 5208, 5). */
final class PrivateKeys {
    private PrivateKeys() {}

    static PrivateKey fromPkcs8(byte[] der) throws GeneralSecurityException {
        PKCS8EncodedKeySpec spec = new PKCS8EncodedKeySpec(der);
        try {
            return KeyFactory.getInstance("RSA").generatePrivate(spec);
        } catch (InvalidKeySpecException _) {
            return KeyFactory.getInstance("EC").generatePrivate(spec);
        }
    }

    static PrivateKey fromPkcs1(byte[] der) throws GeneralSecurityException {
        return wrapped(ASN1.OID_RSA, DEREncoder::encodeNull, der);
    }

    static PrivateKey fromSec1(byte[] der) throws GeneralSecurityException {
        String curve = curveOf(der);
        return wrapped(ASN1.OID_EC, parameters -> parameters.encodeObjectIdentifier(curve), der);
    }

    /** It follows the version and the key itself (RFC 5915, 3). */
    private static String curveOf(byte[] sec1) throws InvalidKeySpecException {
        try {
            DERDecoder key = new DERDecoder(sec1);
            key.startSequence();
            key.skipElement();
            key.skipElement();
            key.startExplicit(0);
            return key.decodeObjectIdentifier();
        } catch (IllegalArgumentException | NoSuchElementException e) {
            throw new InvalidKeySpecException(e);
        }
    }

    private static PrivateKey wrapped(String algorithm, Consumer<DEREncoder> parameters, byte[] key)
            throws GeneralSecurityException {
        DEREncoder pkcs8 = new DEREncoder();
        pkcs8.startSequence();
        pkcs8.encodeInteger(0);
        pkcs8.startSequence();
        pkcs8.encodeObjectIdentifier(algorithm);
        parameters.accept(pkcs8);
        pkcs8.endSequence();
        pkcs8.encodeOctetString(key);
        pkcs8.endSequence();
        return fromPkcs8(pkcs8.getEncoded());
    }
}
