package d2o.tls;

import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.SecureRandom;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import javax.security.auth.x500.X500Principal;
import org.wildfly.security.x500.GeneralName;
import org.wildfly.security.x500.cert.PKCS10CertificateSigningRequest;
import org.wildfly.security.x500.cert.SubjectAlternativeNamesExtension;
import org.wildfly.security.x500.cert.X509CertificateBuilder;

/** Makes keys, certificate requests and placeholder certificates. */
public final class Pkix {
    private static final String SIGNATURE = "SHA256withECDSA";

    /** Nobody trusts the certificate, but its subject tells whoever looks what is going on. */
    private static final X500Principal PLACEHOLDER = new X500Principal("CN=d2o has no certificate for this name yet");

    private Pkix() {}

    public static KeyPair newKeys() throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(new ECGenParameterSpec("secp256r1"));
        return generator.generateKeyPair();
    }

    /** In DER (RFC 2986, 4). The subject is empty, because a host name may be too long for it. */
    public static byte[] request(String name, KeyPair keys) throws GeneralSecurityException {
        return PKCS10CertificateSigningRequest.builder()
                .setCertificate(placeholder(name, keys)) // Only its public key is used.
                .setSubjectDn(new X500Principal(""))
                .addExtension(alternativeName(name))
                .setSigningKey(keys.getPrivate())
                .setSignatureAlgorithmName(SIGNATURE)
                .build()
                .getEncoded();
    }

    static Identity selfSigned(String name) {
        try {
            KeyPair keys = newKeys();
            return new Identity(keys.getPrivate(), List.of(placeholder(name, keys)));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has these algorithms", e);
        }
    }

    private static X509Certificate placeholder(String name, KeyPair keys) throws CertificateException {
        return new X509CertificateBuilder()
                .setSerialNumber(new BigInteger(127, new SecureRandom()))
                .setSubjectDn(PLACEHOLDER)
                .setIssuerDn(PLACEHOLDER)
                .setNotValidBefore(Instant.EPOCH.atZone(ZoneOffset.UTC))
                .addExtension(alternativeName(name))
                .setPublicKey(keys.getPublic())
                .setSigningKey(keys.getPrivate())
                .setSignatureAlgorithmName(SIGNATURE)
                .build();
    }

    private static SubjectAlternativeNamesExtension alternativeName(String name) {
        return new SubjectAlternativeNamesExtension(true, List.of(new GeneralName.DNSName(name)));
    }
}
