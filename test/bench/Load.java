package bench;

import d2o.testing.Programs;
import d2o.testing.Protocol;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The load generators, each with the command that it runs. */
public enum Load {
    H2C(Protocol.H2C, "h2load -t1 -c50 -m100"),

    /** wrk, because h2load's HTTP/1.1 client is slower than the servers. */
    HTTP1(Protocol.HTTP1, "wrk -t1 -c64"),
    /** For the comparisons with Varnish, which has a thread for each connection. */
    HTTP1_32(Protocol.HTTP1, "wrk -t1 -c32"),

    /** The cipher is named, as servers prefer different ones. */
    H2(Protocol.H2, "h2load -t1 -c50 -m100 --tls13-ciphers=TLS_AES_128_GCM_SHA256"),

    /** For large replies, of which thousands at once would not finish within a round. */
    H2_DOWNLOADS(Protocol.H2, "h2load -t1 -c16 -m1 --tls13-ciphers=TLS_AES_128_GCM_SHA256");

    private final Protocol protocol;
    private final String command;

    Load(Protocol protocol, String command) {
        this.protocol = protocol;
        this.command = command;
    }

    /** The number of 2xx responses in h2load's summary. */
    public static int successesOfH2load(String output) {
        return Figures.find("status codes: (\\d+) 2xx", output).intValue();
    }

    /** Returns the 2xx responses per second. */
    public double run(String url, int seconds, String... options) {
        List<String> words = new ArrayList<>(List.of(command.split(" ")));
        words.addAll(List.of(options));
        words.addAll(List.of("--duration=" + seconds, url));
        try (var load = Programs.start(new ProcessBuilder(words))) {
            String output = load.awaitResult(Duration.ofSeconds(seconds + 60L)).orFail();
            return protocol.isHttp2() ? rateOfH2load(output) : rateOfWrk(output);
        }
    }

    Protocol protocol() {
        return protocol;
    }

    String command() {
        return command;
    }

    /** h2load counts a status when the head arrives, and a success when the body is whole. */
    private static double rateOfH2load(String output) {
        double whole = Math.min(successesOfH2load(output), Figures.find("(\\d+) succeeded", output));
        // A run of one second can end a moment early, and its time is then given in milliseconds.
        boolean inMillis = output.matches("(?s).*finished in [\\d.]+ms.*");
        return whole / Figures.find("finished in ([\\d.]+)m?s", output) * (inMillis ? 1000 : 1);
    }

    private static double rateOfWrk(String output) {
        double all = Figures.find("(\\d+) requests in", output);
        // wrk counts only statuses from 400 as errors; Comparison rules out a redirect beforehand.
        double errors = output.contains("Non-2xx") ? Figures.find("3xx responses: (\\d+)", output) : 0;
        return all == 0 ? 0 : Figures.find("Requests/sec: +([\\d.]+)", output) * (all - errors) / all;
    }
}
