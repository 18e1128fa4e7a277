package bench.client;

import bench.Figures;
import bench.Operation;
import d2o.testing.Curl;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.net.URI;

/** A TLS 1.3 connection that carries one request. {@code openssl s_time} makes one after the other. */
public record Handshakes(String url, String answer, boolean resumed) implements Operation {
    /** A system's own settings may prefer a key exchange that costs ten times as much. */
    private static final String SETTINGS = """
            openssl_conf = init
            [init]
            ssl_conf = ssl
            [ssl]
            system_default = client
            [client]
            Groups = X25519
            MinProtocol = TLSv1.3
            """;

    @Override
    public void check() {
        Reply reply = Curl.get(Protocol.HTTP1, url, "--insecure");
        if (reply.status() != 200 || !reply.body().equals(answer))
            throw new IllegalStateException("the wrong answer from " + url + ":\n" + reply);
    }

    @Override
    public long repeat(int seconds) {
        URI uri = URI.create(url);
        String words = "openssl s_time -connect %s -www %s -time %d %s"
                .formatted(uri.getAuthority(), uri.getPath(), seconds, resumed ? "-reuse" : "-new");
        var client = new ProcessBuilder(words.split(" "));
        try (var folder = Scratch.create()) {
            client.environment().put("OPENSSL_CONF", "" + folder.write("openssl.cnf", SETTINGS));
            String output = Programs.run(client).orFail();
            // It prints a mark for each connection: r if that was resumed.
            String marks = resumed ? "r+" : "\\*+";
            if (output.lines().noneMatch(line -> line.matches(marks))
                    || Figures.find("(\\d+) bytes read per connection", output) < answer.length())
                throw new IllegalStateException("not the connections that were asked for:\n" + output);
            return Figures.find("(\\d+) connections in", output).longValue();
        }
    }
}
