package bench;

import d2o.testing.Curl;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Requests as browsers send them: a dozen headers, cookies, varied paths and many users. */
public final class Browsers implements RequestMix, AutoCloseable {
    private static final int REQUESTS = 200;
    private static final List<String> AGENTS = List.of(
            "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
            "Mozilla/5.0 (Linux; Android 15) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Mobile Safari/537.36",
            "Mozilla/5.0 (iPad; CPU OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Safari/604.1");
    private static final List<String> LANGUAGES =
            List.of("en-US,en;q=0.9", "de-CH,de;q=0.9,en;q=0.7", "it,fr;q=0.8,en;q=0.5", "ja");

    private final Scratch folder = Scratch.create();
    private final List<Map.Entry<String, List<String>>> requests;
    private final Path wrkScript;

    /** @param targets {@code #} stands for a number that varies */
    public Browsers(List<String> targets, IntFunction<List<String>> moreFields) {
        requests = IntStream.range(0, REQUESTS)
                .mapToObj(number -> Map.entry(
                        targets.get(number % targets.size()).replace("#", "" + (1 + number % 37)),
                        Stream.concat(fields(number), moreFields.apply(number).stream())
                                .toList()))
                .toList();
        String heads = requests.stream()
                .map(request -> "\"GET %s HTTP/1.1\\r\\nHost: shop.test\\r\\n%s\\r\\n\\r\\n\",\n"
                        .formatted(request.getKey(), String.join("\\r\\n", request.getValue())))
                .collect(Collectors.joining());
        wrkScript = folder.write("requests.lua", """
                local heads, at = {%s}, 0
                request = function() at = at %% #heads + 1; return heads[at] end
                """.formatted(heads));
    }

    /** Returns the 2xx responses per second. */
    public double run(ServerUnderTest server, int seconds) {
        return Load.HTTP1.run(server.url("/"), seconds, wrkOptions());
    }

    @Override
    public String[] wrkOptions() {
        return new String[] {"--script", wrkScript.toString()};
    }

    /** The replies to enough of the requests to reach every target. */
    @Override
    public List<Reply> sample(ServerUnderTest server) {
        return requests.stream()
                .limit(12)
                .map(request -> Curl.get(
                        Protocol.HTTP1,
                        server.url(request.getKey()),
                        request.getValue().stream()
                                .flatMap(field -> Stream.of("-H", field))
                                .toArray(String[]::new)))
                .toList();
    }

    @Override
    public void close() {
        folder.close();
    }

    private static Stream<String> fields(int number) {
        return Stream.of(
                "User-Agent: " + AGENTS.get(number % AGENTS.size()),
                "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
                "Accept-Language: " + LANGUAGES.get(number % LANGUAGES.size()),
                "Accept-Encoding: gzip, deflate, br, zstd",
                "Referer: https://shop.test/products/" + number,
                "Cookie: theme=dark; user=user%d; cart=%d.%d.7; session=%032x"
                        .formatted(number, 1 + number % 9, 1 + number % 31, number * 0x9e3779b97f4a7c15L),
                "Upgrade-Insecure-Requests: 1",
                "Sec-Fetch-Dest: document",
                "Sec-Fetch-Mode: navigate",
                "Sec-Fetch-Site: same-origin",
                "Priority: u=0, i");
    }
}
