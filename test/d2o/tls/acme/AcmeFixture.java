package d2o.tls.acme;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.io.ByteArrayInputStream;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.time.Duration;

/** The ports and folders of one test. Every config made here names a directory on loopback. */
final class AcmeFixture implements AutoCloseable {
    static final Duration NINETY_DAYS = Duration.ofDays(90);

    final Scratch folder = Scratch.create();
    final Path storage = folder.resolve("acme");
    final int authorityPort = Programs.freePort();
    final int port = Programs.freePort();
    final int tlsPort = Programs.freePort();

    /** The folder for this rig's directory. */
    final Path stored = storage.resolve("127.0.0.1_" + authorityPort + "_dir");

    Pebble startPebble(Duration lifetime) {
        return new Pebble(authorityPort, port, lifetime);
    }

    /** The {@code acme} directive alone. */
    String acme(String retryInterval) {
        return "acme: {accept-tos: YES, email: ann@one.test, directory: \"%s\", ca-file: %s, storage: %s, retry-interval: %s}\n"
                .formatted(
                        Pebble.directory(authorityPort),
                        Certificates.localhost().ca(),
                        storage,
                        retryInterval);
    }

    /** A whole config, whose hosts redirect every request. It ends inside {@code hosts}. */
    String config(String retryInterval, String... names) {
        StringBuilder yaml = new StringBuilder(acme(retryInterval)).append("""
                num-threads: 1
                listen: {host: 127.0.0.1, port: %d}
                listen: {host: 127.0.0.1, port: %d, ssl: {}}
                hosts:
                """.formatted(port, tlsPort));
        for (String name : names) {
            yaml.append("  \"%s:%d\": {paths: {/: {redirect: \"https://%1$s/moved/\"}}}\n".formatted(name, tlsPort));
        }
        return yaml.toString();
    }

    /** The status of a request whose client verifies the chain and the name. */
    int verifiedStatus(Protocol protocol, String name, Pebble issuer) {
        String address = name + ":" + tlsPort;
        Reply reply = Curl.get(
                protocol,
                "https://" + address + "/",
                "--cacert",
                issuer.root().toString(),
                "--resolve",
                address + ":127.0.0.1");
        assertThat(reply.exitCode()).as("%s", reply).isZero();
        return reply.status();
    }

    /** The certificate for a client that asks for this name, unverified. */
    X509Certificate served(String name) throws CertificateException {
        String output = Programs.run("openssl", "s_client", "-connect", "127.0.0.1:" + tlsPort, "-servername", name)
                .stdout();
        return firstCertificateIn(output);
    }

    static X509Certificate firstCertificateIn(String text) throws CertificateException {
        byte[] pem = text.substring(text.indexOf("-----BEGIN CERTIFICATE")).getBytes(US_ASCII);
        return (X509Certificate)
                CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(pem));
    }

    @Override
    public void close() {
        folder.close();
    }
}
