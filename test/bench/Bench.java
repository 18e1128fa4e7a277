package bench;

import d2o.testing.Launcher;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code bin/bench}. The JDK compiles this file and what it uses at each start, so there is nothing to build. */
@Command(
        name = "bin/bench",
        description =
                "Measures d2o, with the server on one core and the load on another. Exits 1 if a target is missed.")
public final class Bench implements Callable<Integer> {
    @Parameters(
            paramLabel = "SCENARIO",
            completionCandidates = Names.class,
            description = "Any of: ${COMPLETION-CANDIDATES} (default: all).")
    private List<String> chosen = new ArrayList<>();

    @Option(names = "--quick", description = "A short run that shows only that the scenarios work.")
    private boolean quick;

    @Option(names = "--chart", paramLabel = "FILE", description = "Draw the ratios to peers as an SVG image.")
    private Path chart;

    @Option(names = "--warm-up-chart", paramLabel = "FILE", description = "Draw the warm-up of ruby-scripts likewise.")
    private Path warmUpChart;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Print this help.")
    private boolean help;

    @Spec
    private CommandSpec spec;

    public static void main(String[] arguments) {
        // Netty would have SLF4J complain, in the middle of the report, that nothing takes its log.
        System.setProperty("slf4j.internal.verbosity", "ERROR");
        // An interrupted run must leave no server behind.
        Runnable stopServers = () -> ProcessHandle.current().descendants().forEach(ProcessHandle::destroy);
        // Linked now, because the class loader is locked if the JVM exits for a scenario that does not compile.
        stopServers.run();
        Runtime.getRuntime().addShutdownHook(new Thread(stopServers));
        System.exit(new CommandLine(new Bench()).execute(arguments));
    }

    @Override
    public Integer call() throws IOException {
        Map<String, String> scenarios = scenarios();
        for (String name : chosen) {
            if (!scenarios.containsKey(name)) {
                throw new ParameterException(spec.commandLine(), "there is no scenario \"" + name + '"');
            }
        }
        var report = new Report(System.out, quick);
        var testbed = Testbed.claimCores(quick);
        testbed.describe(report);
        for (String name : chosen.isEmpty() ? scenarios.keySet() : chosen) {
            try {
                Scenario scenario = (Scenario)
                        Class.forName(scenarios.get(name)).getConstructor().newInstance();
                report.heading(name, scenario.description());
                scenario.run(testbed, report);
            } catch (Exception | AssertionError e) {
                report.failure(name, e);
            }
        }
        if (chart != null) Files.writeString(chart, report.chart());
        if (warmUpChart != null) Files.writeString(warmUpChart, report.warmUpChart());
        return report.passed() ? 0 : 1;
    }

    /** Class names by scenario name: scenario/RubyHandler.java is "ruby-handler". */
    private static SortedMap<String, String> scenarios() {
        SortedMap<String, String> classes = new TreeMap<>();
        try (var files = Files.newDirectoryStream(Launcher.HOME.resolve("test/bench/scenario"), "[A-Z]*.java")) {
            for (var file : files) {
                String type = file.getFileName().toString().replace(".java", "");
                classes.put(type.replaceAll("\\B([A-Z])", "-$1").toLowerCase(Locale.ROOT), "bench.scenario." + type);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return classes;
    }

    static final class Names implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return scenarios().keySet().iterator();
        }
    }
}
