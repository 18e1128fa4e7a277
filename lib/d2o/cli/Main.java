package d2o.cli;

import d2o.cli.process.Daemon;
import d2o.cli.process.ExitCode;
import d2o.cli.process.ForegroundServer;
import d2o.cli.process.NettyLog;
import d2o.config.ConfigError;
import d2o.config.Scope;
import d2o.config.yaml.ConfigFile;
import d2o.server.Features;
import d2o.server.ProcessSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code bin/d2o}. */
@Command(
        name = "d2o",
        description = "An HTTP server that you script in Ruby.",
        versionProvider = VersionReport.class,
        subcommands = {
            ExplainCommand.class,
            ReloadCommand.class,
            SpecCommand.class,
            RackupCommand.class,
            RubyCommand.Ruby.class,
            RubyCommand.Gem.class,
            RubyCommand.Bundle.class,
            RubyCommand.Irb.class
        },
        sortOptions = false)
public final class Main implements Callable<Integer> {
    private enum Mode {
        WORKER,
        MASTER,
        DAEMON,
        TEST
    }

    @Option(
            names = {"-c", "--conf"},
            paramLabel = "FILE",
            description = "The config file: YAML, or Trusterd's Ruby if it ends in .rb (default: ${DEFAULT-VALUE}).")
    private Path conf = Path.of("conf/h2o.conf");

    @Option(
            names = {"-m", "--mode"},
            paramLabel = "MODE",
            description = {
                "worker: serve in the foreground (default).",
                "master: the same.",
                "daemon: serve in the background; needs an error-log.",
                "test: check the config, load its handlers, and exit."
            })
    private Mode mode = Mode.WORKER;

    @Option(
            names = {"-t", "--test"},
            description = "The same as -m test.")
    private boolean test;

    @Option(names = "--watch", description = "Reload when the config or a script changes, as SIGHUP does.")
    private boolean watch;

    @Option(names = "--list-directives", description = "Print the name of every directive.")
    private boolean listDirectives;

    @Option(
            names = {"-v", "--version"},
            versionHelp = true,
            description = "Print the version and the features.")
    boolean version;

    @Mixin
    StandardOptions standard = new StandardOptions();

    @Spec
    @SuppressWarnings("NullAway.Init") // Picocli sets it.
    private CommandSpec spec;

    private Main() {}

    public static void main(String[] arguments) {
        NettyLog.skipSlf4j();
        System.exit(new CommandLine(new Main())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExpandAtFiles(false)
                .execute(arguments));
    }

    @Override
    public Integer call() {
        if (!listDirectives && ConfigOption.isRuby(conf)) return runTrusterdConfig();
        try {
            if (listDirectives) printDirectives();
            else if (test || mode == Mode.TEST) check(load());
            else if (mode == Mode.DAEMON) return serveAsDaemon();
            else ForegroundServer.serve(conf, watch, () -> {});
            return ExitCode.OK;
        } catch (ConfigError e) {
            System.err.println(e.report());
            return ExitCode.CONFIG;
        }
    }

    Path conf() {
        return conf;
    }

    private int serveAsDaemon() {
        try {
            if (Daemon.isThisProcess()) {
                ForegroundServer.serve(conf, watch, Daemon.leaveSession());
                return ExitCode.OK;
            }
            if (load().get(ProcessSettings.ERROR_LOG).isEmpty()) {
                throw new ConfigError(null, conf + ": a daemon has no terminal, so it needs an \"error-log\"");
            }
            return Daemon.start(Main.class, spec.commandLine().getParseResult().originalArgs());
        } catch (IOException | InterruptedException e) {
            throw new ConfigError(null, "cannot start the daemon: " + e.getMessage());
        }
    }

    private int runTrusterdConfig() {
        if (watch || mode == Mode.DAEMON) {
            System.err.println("--watch and -m daemon are for YAML configs; a Ruby config has the key \"daemon\"");
            return ExitCode.USAGE;
        }
        return test || mode == Mode.TEST
                ? TrusterdCommand.execute("-c", "--", conf.toString())
                : TrusterdCommand.execute("--", conf.toString());
    }

    private Scope load() {
        return ConfigFile.load(conf, Features.ALL);
    }

    private static void check(Scope global) {
        ForegroundServer.check(global);
        global.notices().forEach(System.err::println);
        System.out.println("configuration OK");
    }

    private static void printDirectives() {
        Features.ALL.stream()
                .flatMap(feature -> feature.directives().stream())
                .flatMap(directive -> directive.names().stream())
                .sorted()
                .forEach(System.out::println);
    }
}
