package bench;

import d2o.testing.Curl;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Numbered paths of eight digits, each as likely as any other. */
public final class RandomUrls implements RequestMix, AutoCloseable {
    /** The requests are made beforehand, as wrk shares its core with the origin. */
    private static final String SCRIPT = """
            local requests = {}
            function init()
              math.randomseed(os.time())
              local head = wrk.format("GET", "/%%08d")
              for number = 1, %d do requests[number] = string.format(head, number) end
            end
            function request() return requests[math.random(#requests)] end
            """;

    private final Scratch folder = Scratch.create();
    private final int count;
    private final Path script;

    public RandomUrls(int count) {
        this.count = count;
        this.script = folder.write("urls.lua", SCRIPT.formatted(count));
    }

    public static String path(int number) {
        return "/%08d".formatted(number);
    }

    /** With one connection, h2load goes through its list in order. */
    public void askForEach(ServerUnderTest server) {
        Path list = folder.write(
                "urls.txt",
                IntStream.rangeClosed(1, count)
                        .mapToObj(number -> server.url(path(number)) + "\n")
                        .collect(Collectors.joining()));
        String output = Programs.run("h2load", "--h1", "-c1", "-m16", "-n" + count, "-i", "" + list)
                .orFail();
        if (Load.successesOfH2load(output) != count) throw new IllegalStateException("not every URL: " + output);
    }

    @Override
    public String[] wrkOptions() {
        return new String[] {"--script", script.toString()};
    }

    @Override
    public List<Reply> sample(ServerUnderTest server) {
        return IntStream.iterate(1, number -> number <= count, number -> number + count / 20)
                .mapToObj(number -> Curl.get(Protocol.HTTP1, server.url(path(number))))
                .toList();
    }

    @Override
    public void close() {
        folder.close();
    }
}
