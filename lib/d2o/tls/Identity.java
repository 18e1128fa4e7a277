package d2o.tls;

import d2o.config.Node;
import d2o.os.Privileges;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.util.Collection;
import java.util.List;
import java.util.Locale;

/** A private key with its certificate chain, leaf first. */
public record Identity(PrivateKey key, List<X509Certificate> chain) {
    private static final Integer DNS_NAME = 2;

    /** Where an identity comes from. It is asked again for each renewal, and throws a {@code ConfigError}. */
    interface Source {
        List<X509Certificate> chain(Privileges privileges);

        Identity load(Privileges privileges);
    }

    record Files(Node certificateFile, Node keyFile) implements Source {
        @Override
        public List<X509Certificate> chain(Privileges privileges) {
            return new PemFile(certificateFile, privileges).certificates();
        }

        @Override
        public Identity load(Privileges privileges) {
            List<X509Certificate> chain = chain(privileges);
            Identity identity = new Identity(new PemFile(keyFile, privileges).privateKey(), chain);
            if (identity.isPair()) return identity;
            throw keyFile.error(
                    keyFile.text() + " is not the key of the first certificate in " + certificateFile.text());
        }
    }

    /** From one file that holds both, with the process's own rights. Throws a {@code ConfigError}. */
    public static Identity read(Node file) {
        return read(file, file, Privileges.OWN);
    }

    /** Throws a {@code ConfigError}. */
    public static Identity read(Node certificateFile, Node keyFile, Privileges privileges) {
        return new Files(certificateFile, keyFile).load(privileges);
    }

    /** The host names that the certificate is for, in lower case. */
    List<String> names() {
        try {
            Collection<List<?>> names = chain.getFirst().getSubjectAlternativeNames();
            if (names == null) return List.of();
            return names.stream()
                    .filter(name -> DNS_NAME.equals(name.get(0)))
                    .map(name -> name.get(1).toString().toLowerCase(Locale.ROOT))
                    .toList();
        } catch (CertificateParsingException _) {
            return List.of();
        }
    }

    /** How this kind of key is spelt in the names of signature algorithms. */
    String signatureKind() {
        return key.getAlgorithm().equals("EC") ? "ECDSA" : "RSA";
    }

    public boolean isPair() {
        try {
            Signature signature = Signature.getInstance("SHA256with" + signatureKind());
            signature.initSign(key);
            byte[] signed = signature.sign();
            signature.initVerify(chain.getFirst().getPublicKey());
            return signature.verify(signed);
        } catch (GeneralSecurityException _) {
            return false;
        }
    }
}
