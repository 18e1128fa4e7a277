package bench.client;

import bench.Figures;
import bench.Operation;
import d2o.testing.Curl;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.util.ArrayList;
import java.util.List;

/** One request with a browser's headers, over HTTP/1.1. curl checks its answer, and wrk repeats it. */
public final class Requests implements Operation {
    private static final int LARGE_BYTES = 100_000;

    private final String url;
    private final String answer;
    private final List<String> fields = new ArrayList<>(List.of(
            "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
            "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
            "Accept-Language: en-US,en;q=0.9",
            "Origin: https://shop.test",
            "Cookie: theme=dark; session=00000000000000009e3779b97f4a7c15",
            "Sec-Fetch-Dest: document",
            "Sec-Fetch-Mode: navigate"));
    private String expectedName;
    private String expectedValue;
    private int uploadBytes;

    public Requests(String url, String answer) {
        this.url = url;
        this.answer = answer;
    }

    /** Posts so many bytes, and expects their number for an answer. */
    public static Requests uploading(String url, int bytes) {
        var requests = new Requests(url, Integer.toString(bytes));
        requests.uploadBytes = bytes;
        return requests;
    }

    /** The answer must have this header too. */
    public Requests expecting(String name, String value) {
        expectedName = name;
        expectedValue = value;
        return this;
    }

    public Requests accepting(String coding) {
        fields.add("Accept-Encoding: " + coding);
        return expecting("content-encoding", coding);
    }

    @Override
    public void check() {
        try (var folder = Scratch.create()) {
            List<String> options = fieldOptions();
            if ("content-encoding".equals(expectedName)) options.add("--compressed");
            if (uploadBytes > 0)
                options.addAll(List.of("--data-binary", "@" + folder.write("upload", "x".repeat(uploadBytes))));
            Reply reply = Curl.get(Protocol.HTTP1, url, options.toArray(String[]::new));
            boolean hasField = expectedName == null || expectedValue.equals(reply.header(expectedName));
            if (reply.status() != 200 || !hasField || !reply.body().equals(answer))
                throw new IllegalStateException("the wrong answer from " + url + ":\n" + reply);
        }
    }

    /** A large request that the end of the run cuts off takes time and is not counted, so few run at once. */
    @Override
    public long repeat(int seconds) {
        int connections = uploadBytes > LARGE_BYTES ? 1 : answer.length() > LARGE_BYTES ? 4 : 32;
        var wrk = new ProcessBuilder("wrk", "-t1", "-c" + connections, "-d" + seconds, url);
        wrk.command().addAll(fieldOptions());
        try (var folder = Scratch.create()) {
            if (uploadBytes > 0) {
                String post = "wrk.method, wrk.body = 'POST', ('x'):rep(%d)".formatted(uploadBytes);
                wrk.command().addAll(List.of("--script", "" + folder.write("post.lua", post)));
            }
            String output = Programs.run(wrk).orFail();
            if (output.contains("Non-2xx") || output.contains("Socket errors"))
                throw new IllegalStateException("some requests failed:\n" + output);
            return Figures.find("(\\d+) requests in", output).longValue();
        }
    }

    private List<String> fieldOptions() {
        List<String> options = new ArrayList<>();
        fields.forEach(field -> options.addAll(List.of("-H", field)));
        return options;
    }
}
