package bench.scenario;

import static bench.FeatureServers.SMALL;
import static bench.FeatureServers.page;

import bench.CpuComparison;
import bench.CpuComparison.Side;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.client.Handshakes;
import bench.client.QuicRequests;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import d2o.tls.SelfSignedKeys;

public final class TlsAndQuic implements Scenario {
    private static final int MEGABYTE = 1_000_000;

    /** A port for each kind of key. */
    private record Ports(int ecdsa, int rsa) {
        Ports() {
            this(Programs.freePort(), Programs.freePort());
        }

        String config(SelfSignedKeys keys) {
            String options = ", ocsp-update-interval: 0";
            return String.join(
                    "\n",
                    SelfSignedKeys.listen(ecdsa, keys.pair("ecdsa") + options),
                    SelfSignedKeys.listen(rsa, keys.pair("rsa") + options),
                    "hosts: {default: {paths: {/: {file.dir: '%s/files'}}}}\n".formatted(keys.folder()));
        }
    }

    @Override
    public String description() {
        return "the CPU time of TLS handshakes beside H2O, and of HTTP/3 beside ngtcp2's example server";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var folder = Scratch.create()) {
            var keys = new SelfSignedKeys(folder.path());
            keys.issue("ecdsa", SelfSignedKeys.EC, "localhost");
            keys.issue("rsa", SelfSignedKeys.RSA, "localhost");
            for (int size : new int[] {SMALL, MEGABYTE}) folder.write("files/" + size + ".html", page(size));
            compare(testbed, report, keys);
        }
    }

    private static void compare(Testbed testbed, Report report, SelfSignedKeys keys) {
        var own = new Ports();
        var other = new Ports();
        String quic = "listen: {host: 127.0.0.1, port: %d, type: quic, ssl: {%s}}\n"
                .formatted(own.ecdsa(), keys.pair("ecdsa"));
        var files = keys.folder();
        try (var d2o = testbed.d2o(quic + own.config(keys));
                var h2o = testbed.h2o(other.config(keys));
                var ngtcp2 = testbed.ngtcp2(
                        files.resolve("files"), files.resolve("ecdsa.key"), files.resolve("ecdsa.crt"))) {
            var table = new CpuComparison(d2o);
            table.add(
                    "A full handshake, ECDSA P-256",
                    new Side(d2o, handshakes(own.ecdsa(), false)),
                    new Side(h2o, handshakes(other.ecdsa(), false)));
            table.add(
                    "A full handshake, RSA 2048",
                    new Side(d2o, handshakes(own.rsa(), false)),
                    new Side(h2o, handshakes(other.rsa(), false)));
            table.add(
                    "A resumed handshake",
                    new Side(d2o, handshakes(own.rsa(), true)),
                    new Side(h2o, handshakes(other.rsa(), true)));
            for (int size : new int[] {SMALL, MEGABYTE}) {
                int perConnection = size == SMALL ? 3000 : 30;
                String peerUrl = ngtcp2.url("/" + size + ".html").replace("http:", "https:");
                table.add(
                        "HTTP/3, a file of %,d bytes".formatted(size),
                        new Side(d2o, new QuicRequests(url(own.ecdsa(), size), page(size), perConnection)),
                        new Side(ngtcp2, new QuicRequests(peerUrl, page(size), perConnection)));
            }
            table.measure(testbed, report);
        }
    }

    private static Handshakes handshakes(int port, boolean resumed) {
        return new Handshakes(url(port, SMALL), page(SMALL), resumed);
    }

    private static String url(int port, int size) {
        return "https://127.0.0.1:%d/%d.html".formatted(port, size);
    }
}
