package d2o.tls;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.os.Privileges;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Pattern;

/** A PEM file that a config names. Text outside its blocks, such as a BOM or a comment, is ignored (RFC 7468). */
public final class PemFile {
    private static final Pattern BLOCK =
            Pattern.compile("-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \\1-----", Pattern.DOTALL);
    private static final int MAX_BYTES = 16 << 20;

    private record Block(String label, String text) {
        byte[] der() {
            return Base64.getMimeDecoder().decode(text);
        }
    }

    private final Node name;
    private final List<Block> blocks;

    public PemFile(Node name, Privileges privileges) {
        this.name = name;
        String text = read(privileges);
        this.blocks = BLOCK.matcher(text)
                .results()
                .map(match -> new Block(match.group(1), match.group(2)))
                .toList();
        if (text.split("-----BEGIN ", -1).length - 1 > blocks.size())
            throw error("is cut short: a BEGIN line has no END line");
    }

    /** At least one, in the file's order. */
    public List<X509Certificate> certificates() {
        List<X509Certificate> certificates = new ArrayList<>();
        try {
            CertificateFactory factory = CertificateFactory.getInstance("X.509");
            for (Block block : blocks) {
                if (!block.label().endsWith("CERTIFICATE")) continue;
                certificates.add((X509Certificate) factory.generateCertificate(new ByteArrayInputStream(block.der())));
            }
        } catch (CertificateException | IllegalArgumentException _) {
            throw error("holds a damaged certificate");
        }
        if (certificates.isEmpty()) throw error("holds no certificate in PEM format");
        return certificates;
    }

    PrivateKey privateKey() {
        Block block = blocks.stream()
                .filter(each -> each.label().endsWith("PRIVATE KEY"))
                .findFirst()
                .orElseThrow(() -> error("holds no private key in PEM format"));
        if (block.label().startsWith("ENCRYPTED") || block.text().contains("Proc-Type:")) {
            throw error("is protected by a passphrase").withHint("remove it with: openssl pkey -in OLD -out NEW");
        }
        try {
            return switch (block.label()) {
                case "RSA PRIVATE KEY" -> PrivateKeys.fromPkcs1(block.der());
                case "EC PRIVATE KEY" -> PrivateKeys.fromSec1(block.der());
                default -> PrivateKeys.fromPkcs8(block.der());
            };
        } catch (GeneralSecurityException | IllegalArgumentException _) {
            throw error("holds a key that is damaged, or neither RSA nor EC on a named curve");
        }
    }

    private String read(Privileges privileges) {
        try (InputStream in = privileges.read(name.path())) {
            return new String(in.readNBytes(MAX_BYTES), ISO_8859_1);
        } catch (IOException e) {
            throw error("cannot be read: " + ConfigError.reason(e));
        }
    }

    private ConfigError error(String predicate) {
        return name.error(name.text() + " " + predicate);
    }
}
