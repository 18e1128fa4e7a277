package d2o.tls;

import static d2o.tls.Der.BIT_STRING;
import static d2o.tls.Der.OCTET_STRING;
import static d2o.tls.Der.SEQUENCE;
import static d2o.tls.Der.SET;
import static d2o.tls.Der.element;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayInputStream;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.SecureRandom;
import java.security.Signature;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.util.HexFormat;
import java.util.List;
import javax.security.auth.x500.X500Principal;

/** Makes keys, requests and placeholder certificates. BouncyCastle could, but would clash with JRuby's own copy. */
public final class Pkix {
    private static final int INTEGER = 0x02;
    private static final int UTC_TIME = 0x17;
    private static final int GENERALIZED_TIME = 0x18;
    private static final int DNS_NAME = 0x82;
    private static final int REQUEST_ATTRIBUTES = 0xa0;
    private static final int CERTIFICATE_EXTENSIONS = 0xa3;
    private static final byte[] REQUEST_VERSION_1 = HexFormat.of().parseHex("020100");
    private static final byte[] CERTIFICATE_VERSION_3 = HexFormat.of().parseHex("a003020102");
    private static final byte[] EXTENSION_REQUEST = HexFormat.of().parseHex("06092a864886f70d01090e");
    private static final byte[] SUBJECT_ALT_NAME = HexFormat.of().parseHex("0603551d11");
    private static final byte[] CRITICAL = HexFormat.of().parseHex("0101ff");
    private static final byte[] ECDSA_WITH_SHA256 = HexFormat.of().parseHex("300a06082a8648ce3d040302");
    private static final byte[] NO_UNUSED_BITS = {0};
    private static final byte[] FOR_EVER = element(
            SEQUENCE,
            element(UTC_TIME, "700101000000Z".getBytes(US_ASCII)),
            element(GENERALIZED_TIME, "99991231235959Z".getBytes(US_ASCII)));

    private Pkix() {}

    public static KeyPair newKeys() throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(new ECGenParameterSpec("secp256r1"));
        return generator.generateKeyPair();
    }

    /** In DER (RFC 2986, 4). The subject is empty, because a host name may be too long for it. */
    public static byte[] request(String name, KeyPair keys) throws GeneralSecurityException {
        byte[] attribute = element(SEQUENCE, EXTENSION_REQUEST, element(SET, extensions(name)));
        return signed(
                keys,
                REQUEST_VERSION_1,
                element(SEQUENCE),
                keys.getPublic().getEncoded(),
                element(REQUEST_ATTRIBUTES, attribute));
    }

    /** Nobody trusts it, but its subject tells whoever looks what is going on (RFC 5280, 4.1). */
    static Identity selfSigned(String name) {
        byte[] subject = new X500Principal("CN=d2o has no certificate for this name yet").getEncoded();
        try {
            KeyPair keys = newKeys();
            byte[] der = signed(
                    keys,
                    CERTIFICATE_VERSION_3,
                    element(INTEGER, new BigInteger(127, new SecureRandom()).toByteArray()),
                    ECDSA_WITH_SHA256,
                    subject,
                    FOR_EVER,
                    subject,
                    keys.getPublic().getEncoded(),
                    element(CERTIFICATE_EXTENSIONS, extensions(name)));
            var certificate = (X509Certificate)
                    CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(der));
            return new Identity(keys.getPrivate(), List.of(certificate));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has these algorithms", e);
        }
    }

    private static byte[] extensions(String name) {
        byte[] names = element(SEQUENCE, element(DNS_NAME, name.getBytes(US_ASCII)));
        return element(SEQUENCE, element(SEQUENCE, SUBJECT_ALT_NAME, CRITICAL, element(OCTET_STRING, names)));
    }

    private static byte[] signed(KeyPair keys, byte[]... fields) throws GeneralSecurityException {
        byte[] content = element(SEQUENCE, fields);
        Signature signature = Signature.getInstance("SHA256withECDSA");
        signature.initSign(keys.getPrivate());
        signature.update(content);
        return element(SEQUENCE, content, ECDSA_WITH_SHA256, element(BIT_STRING, NO_UNUSED_BITS, signature.sign()));
    }
}
