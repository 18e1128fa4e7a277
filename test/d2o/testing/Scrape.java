package d2o.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;

/** What a server's {@code /metrics} said at one moment. */
public record Scrape(String text) {
    public static Scrape of(TestServer server) {
        Reply reply = server.get(Protocol.HTTP1, "/metrics");
        assertThat(reply.status()).as(server::errorLog).isEqualTo(200);
        return new Scrape(reply.body());
    }

    /** A request is counted a moment after its client has the response. */
    public static void await(TestServer server, String series, double value) {
        Await.until(
                () -> series + " " + value + " in:\n" + of(server).text(),
                () -> of(server).value(series) == value);
    }

    /** @param series a name and its labels, as the text has them. NaN if there is no such series. */
    public double value(String series) {
        return lines(series + " ").stream()
                .mapToDouble(line -> Double.parseDouble(line.substring(series.length() + 1)))
                .findFirst()
                .orElse(Double.NaN);
    }

    public List<String> lines(String prefix) {
        return text.lines().filter(line -> line.startsWith(prefix)).toList();
    }

    /** Has Prometheus's own tool parse and lint it. */
    public void assertClean() {
        try (var folder = Scratch.create()) {
            var check = Programs.run(new ProcessBuilder("promtool", "check", "metrics")
                    .redirectInput(folder.write("metrics.txt", text).toFile()));
            assertThat(check.stdout() + check.stderr()).isEmpty();
            assertThat(check.exitCode()).isZero();
        }
    }
}
