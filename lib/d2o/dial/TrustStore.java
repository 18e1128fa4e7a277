package d2o.dial;

import d2o.config.ConfigError;
import d2o.config.Node;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.List;

/** The certificates that a backend's chain may end in. Compared by identity, as it is part of every pool's key. */
public final class TrustStore {
    public static final TrustStore SYSTEM = new TrustStore(List.of());

    private final List<X509Certificate> roots;

    public TrustStore(List<X509Certificate> roots) {
        this.roots = roots;
    }

    public static TrustStore read(Node file) {
        try (InputStream in = Files.newInputStream(file.path())) {
            List<X509Certificate> roots = CertificateFactory.getInstance("X.509").generateCertificates(in).stream()
                    .map(X509Certificate.class::cast)
                    .toList();
            if (roots.isEmpty()) throw file.error(file.text() + " holds no PEM certificates");
            return new TrustStore(roots);
        } catch (IOException e) {
            throw file.error("cannot read " + file.text() + ": " + ConfigError.reason(e));
        } catch (CertificateException e) {
            throw file.error("cannot read PEM certificates from " + file.text() + ": " + e.getMessage());
        }
    }

    void configure(SslContextBuilder builder) {
        if (!roots.isEmpty()) builder.trustManager(roots);
    }
}
