package d2o.tls.acme;

import d2o.config.Attributes;
import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.os.PrivilegedAction;
import d2o.os.Privileges;
import d2o.tls.PemFile;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The value of {@code acme}. The files that it names are not read yet. */
record AcmeOptions(
        Node node,
        URI directory,
        @Nullable Node caFile,
        @Nullable String email,
        Duration firstRetry,
        AcmeStorage storage) {

    private static final URI LETS_ENCRYPT = URI.create("https://acme-v02.api.letsencrypt.org/directory");
    private static final Path DEFAULT_STORAGE = Path.of("/var/lib/d2o/acme");

    /** Doubled each time, this makes five attempts in the first hour. */
    private static final Duration DEFAULT_RETRY = Duration.ofMinutes(2);

    static AcmeOptions parse(Node node, Scope scope) {
        Attributes acme =
                node.attributes("accept-tos", "email", "directory", "ca-file", "storage", "retry-interval", "loader");
        if (!acme.get("accept-tos").map(Node::flag).orElse(false)) {
            throw acme.get("accept-tos")
                    .orElse(node)
                    .error("an authority issues certificates only under its terms of service")
                    .withHint("read them, then write \"accept-tos: YES\"");
        }
        acme.get("loader").ifPresent(where -> scope.notice(where, "loader is ignored: the ACME client is built in"));
        URI directory = acme.get("directory").map(AcmeOptions::directory).orElse(LETS_ENCRYPT);
        Path folder = acme.get("storage").map(Node::path).orElse(DEFAULT_STORAGE);
        Node caFile = acme.get("ca-file").orElse(null);
        if (caFile != null) scope.declare(PrivilegedAction.toRead(caFile.path()));
        return new AcmeOptions(
                node,
                directory,
                caFile,
                acme.get("email").map(AcmeOptions::email).orElse(null),
                acme.get("retry-interval").map(AcmeOptions::interval).orElse(DEFAULT_RETRY),
                new AcmeStorage(acme.get("storage").orElse(node).position(), folder, directory));
    }

    /** Reads the {@code ca-file}. */
    IssuanceOptions issuance(Privileges privileges) {
        try {
            return new IssuanceOptions(
                    directory,
                    caFile == null ? List.of() : new PemFile(caFile, privileges).certificates(),
                    email,
                    firstRetry);
        } catch (ConfigError e) {
            throw e.in("acme");
        }
    }

    private static URI directory(Node node) {
        if (!node.url().isSecure()) throw node.expected("an https URL");
        try {
            URI url = URI.create(node.text());
            if (url.getHost() != null) return url;
        } catch (IllegalArgumentException _) {
            throw node.expected("an https URL, with special characters escaped");
        }
        throw node.expected("an https URL with a host name");
    }

    private static String email(Node node) {
        if (!node.text().matches("[\\w.+=!$'*~-]+@[\\w.-]+")) throw node.expected("one email address");
        return node.text();
    }

    private static Duration interval(Node node) {
        if (node.seconds().isZero()) throw node.expected("more than 0 seconds");
        return node.seconds();
    }
}
