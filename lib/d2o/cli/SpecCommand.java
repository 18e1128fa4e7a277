package d2o.cli;

import d2o.cli.process.ExitCode;
import d2o.log.StreamErrorLog;
import d2o.ruby.runtime.SpecRunner;
import d2o.ruby.spec.LoadedConfig;
import d2o.server.listen.PortRouting;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code bin/d2o spec}. */
@Command(name = "spec", description = "Run minitest specs in the runtime that serves requests.", sortOptions = false)
public final class SpecCommand implements Callable<Integer> {
    private static final int FAILED = 1;

    @Parameters(paramLabel = "FILE", description = "Specs, or folders to search for *_spec.rb (default: spec).")
    private List<String> paths = List.of("spec");

    @Option(
            names = {"-n", "--name"},
            paramLabel = "PATTERN",
            description = "Run only the specs with this name, or those that match a /regexp/.")
    private @Nullable String name;

    @Option(
            names = {"-s", "--seed"},
            paramLabel = "NUMBER",
            description = "Repeat the order of an earlier run.")
    private @Nullable Integer seed;

    @Option(names = "--verbose", description = "Name each spec as it runs.")
    private boolean verbose;

    @Mixin
    StandardOptions standard = new StandardOptions();

    /** What {@code load_config} understands, here and in {@code d2o irb}. */
    public static LoadedConfig.Dialect dialect() {
        return new LoadedConfig.Dialect(SpecFeatures.all(), PortRouting::router);
    }

    @Override
    public Integer call() {
        List<String> options = new ArrayList<>();
        if (name != null) options.add("--name=" + name);
        if (seed != null) options.add("--seed=" + seed);
        if (verbose) options.add("--verbose");
        try (var log = new StreamErrorLog(new FileOutputStream(FileDescriptor.err))) {
            return SpecRunner.run(paths, options, dialect(), log) ? ExitCode.OK : FAILED;
        }
    }
}
