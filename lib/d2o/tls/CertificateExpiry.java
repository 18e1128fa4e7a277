package d2o.tls;

import d2o.core.service.Service;
import d2o.metrics.Collector;
import d2o.metrics.Metric;
import d2o.metrics.Samples;
import java.security.cert.X509Certificate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Reports when the certificates that are in use run out. */
public record CertificateExpiry(Supplier<List<Identity>> inUse) implements Service, Collector {
    private static final Metric EXPIRY = Metric.gauge(
            "d2o_certificate_expiry_timestamp_seconds", "When a certificate in use expires.", "name", "issuer");

    @Override
    public void collect(Samples samples) {
        // Several listeners may use one certificate, and a name may have one for each kind of key.
        Map<List<String>, Long> earliest = new HashMap<>();
        for (Identity identity : inUse.get()) {
            X509Certificate leaf = identity.chain().getFirst();
            String name = identity.names().stream()
                    .findFirst()
                    .orElse(leaf.getSubjectX500Principal().getName());
            List<String> labels = List.of(name, leaf.getIssuerX500Principal().getName());
            earliest.merge(labels, leaf.getNotAfter().toInstant().getEpochSecond(), Math::min);
        }
        earliest.forEach((labels, time) -> samples.add(EXPIRY, time.doubleValue(), labels.toArray(String[]::new)));
    }
}
