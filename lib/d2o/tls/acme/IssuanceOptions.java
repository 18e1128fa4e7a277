package d2o.tls.acme;

import java.net.URI;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How to deal with an authority. While two configs have equal options, a reload disturbs nothing.
 *
 * @param roots what the directory's own certificate may chain to; if empty, the JDK's
 */
record IssuanceOptions(
        URI directory,
        List<X509Certificate> roots,
        @Nullable String email,
        Duration firstRetry) {}
