package d2o.dial;

import d2o.config.Node;
import d2o.dial.ClientTlsOptions.SessionCache;
import d2o.os.Privileges;
import d2o.tls.Identity;
import d2o.tls.PemFile;
import org.jspecify.annotations.Nullable;

/**
 * The PEM files of a client that verifies its server.
 *
 * @param ca null for the JDK's trust store
 * @param certificate null if the client shows none
 * @param key null if it is in the certificate's file
 */
public record ClientTlsFiles(
        @Nullable Node ca,
        @Nullable Node certificate,
        @Nullable Node key) {
    /** Blocks, and throws a {@code ConfigError}. */
    public ClientTlsOptions load(Privileges privileges) {
        if (certificate == null && key != null) throw key.error("a key needs its certificate");
        return new ClientTlsOptions(
                true,
                ca == null ? TrustStore.SYSTEM : new TrustStore(new PemFile(ca, privileges).certificates()),
                SessionCache.DEFAULT,
                certificate == null ? null : Identity.read(certificate, key == null ? certificate : key, privileges));
    }
}
