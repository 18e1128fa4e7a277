package bench;

import d2o.testing.Launcher;
import d2o.testing.Programs;
import java.net.URI;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Two cores: one for the server under test, and one for this process with its clients and backends. */
public final class Testbed {
    private final int[] cores;
    private final int serverCore;
    private final int loadCore;
    private final boolean quick;
    private final Map<String, String> environment;

    private Testbed(int[] cores, boolean quick, Map<String, String> environment) {
        this.environment = environment;
        this.cores = cores;
        this.serverCore = cores[0];
        this.loadCore = cores[cores.length - 1];
        this.quick = quick;
    }

    /** Moves this process, and so all that it starts, to the load's core. */
    static Testbed claimCores(boolean quick) {
        long self = ProcessHandle.current().pid();
        int[] cores = cores(ProcessStatus.field(self, "Cpus_allowed_list"));
        if (cores.length < 2 && !quick) throw new IllegalStateException("a measurement needs two cores");
        var testbed = new Testbed(cores, quick, Map.of());
        Programs.run("taskset", "--all-tasks", "--pid", "--cpu-list", "" + testbed.loadCore, "" + self)
                .orFail();
        return testbed;
    }

    /** Expands a list such as {@code 0-2,5}. */
    static int[] cores(String list) {
        return Arrays.stream(list.split(","))
                .map(range -> range.split("-"))
                .flatMapToInt(ends ->
                        IntStream.rangeClosed(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1])))
                .toArray();
    }

    /** The same cores, for servers that need these variables. */
    public Testbed with(Map<String, String> variables) {
        return new Testbed(cores, quick, variables);
    }

    /** Chooses between a scenario's real size and its size under {@code --quick}. */
    public int size(int full, int whenQuick) {
        return quick ? whenQuick : full;
    }

    /** Starts bin/d2o with its default flags and {@code javaOptions}. See {@link ServerUnderTest} for the config. */
    public ServerUnderTest d2o(String config, String... javaOptions) {
        return new ServerUnderTest("d2o", launcher(1, javaOptions), config, false);
    }

    /** A second d2o, for a scenario that measures what a feature costs. */
    public ServerUnderTest baseline(String name, String config) {
        return new ServerUnderTest(name, launcher(1), config, false);
    }

    public ServerUnderTest d2oOverTls(String config) {
        return new ServerUnderTest("d2o", launcher(1), config, true);
    }

    /** With a loop on each of two cores, of which the load shares one. */
    public ServerUnderTest d2oWithTwoLoops(String config) {
        return new ServerUnderTest("d2o", launcher(Math.min(2, cores.length)), "num-threads: 2\n" + config, false);
    }

    public ServerUnderTest h2o(String config) {
        return new ServerUnderTest("H2O", onServerCore("h2o"), config, false);
    }

    public ServerUnderTest h2oOverTls(String config) {
        return new ServerUnderTest("H2O", onServerCore("h2o"), config, true);
    }

    public ServerUnderTest nghttpd(int workers, Path root) {
        return server(
                "nghttpd",
                workers,
                port -> List.of(
                        "nghttpd", "--no-tls", "-a", "127.0.0.1", "-n", "" + workers, "-d", "" + root, "" + port));
    }

    /** ngtcp2's example server, which has HTTP/3 alone. */
    public ServerUnderTest ngtcp2(Path root, Path key, Path certificate) {
        return new ServerUnderTest(
                "ngtcp2",
                port -> onCores(
                        1,
                        List.of(
                                "/usr/sbin/gtlsserver",
                                "-q",
                                "-d",
                                "" + root,
                                "127.0.0.1",
                                "" + port,
                                "" + key,
                                "" + certificate)),
                "Using document root");
    }

    /** One process with Puma's default threads, which is all that one core can use. */
    public ServerUnderTest puma(Path rackup) {
        return new ServerUnderTest(
                "Puma",
                port -> {
                    ProcessBuilder command = onServerCore("puma");
                    command.command().addAll(List.of("-e", "production", "-b", "tcp://127.0.0.1:" + port, "" + rackup));
                    return command;
                },
                "Use Ctrl-C to stop");
    }

    /** Starts bin/trusterd on the program that {@code configForPort} writes. */
    public ServerUnderTest trusterd(int coreCount, IntFunction<Path> configForPort) {
        String launcher = Launcher.HOME.resolve("bin/trusterd").toString();
        return new ServerUnderTest(
                "d2o (Trusterd)",
                port -> onCores(coreCount, List.of(launcher, "" + configForPort.apply(port))),
                "is ready to serve requests");
    }

    /** Any other server, which is ready once its port is open. */
    public ServerUnderTest server(String name, int coreCount, IntFunction<List<String>> commandForPort) {
        var server = new ServerUnderTest(name, port -> onCores(coreCount, commandForPort.apply(port)), "");
        Programs.awaitPort(URI.create(server.url("/")).getPort());
        return server;
    }

    /** How many cores there are, the load's included. */
    public int coreCount() {
        return cores.length;
    }

    private ProcessBuilder launcher(int coreCount, String... javaOptions) {
        ProcessBuilder command =
                onCores(coreCount, List.of(Launcher.HOME.resolve("bin/d2o").toString()));
        command.environment().put("JAVA_OPTS", userOptions() + " " + String.join(" ", javaOptions));
        return command;
    }

    private ProcessBuilder onCores(int count, List<String> words) {
        String list = Arrays.stream(cores, 0, count).mapToObj(Integer::toString).collect(Collectors.joining(","));
        var command = new ProcessBuilder("taskset", "--cpu-list", list);
        command.command().addAll(words);
        command.environment().putAll(environment);
        return command;
    }

    public ProcessBuilder onServerCore(String program) {
        return onCores(1, List.of(program));
    }

    void describe(Report report) {
        String peer =
                Programs.run("h2o", "--version").orFail().lines().findFirst().orElseThrow();
        report.note("Java %s, %s; server on core %d, load on core %d", Runtime.version(), peer, serverCore, loadCore);
        if (!userOptions().isBlank()) report.note("not the default flags: JAVA_OPTS=%s", userOptions());
    }

    private static String userOptions() {
        return System.getenv().getOrDefault("JAVA_OPTS", "");
    }
}
