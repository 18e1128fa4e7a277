package d2o.cli;

import d2o.cli.process.ExitCode;
import d2o.config.ConfigError;
import d2o.config.yaml.ConfigFile;
import d2o.http.Octets;
import d2o.http.Url;
import d2o.server.Features;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/** {@code bin/d2o explain}. */
@Command(
        name = "explain",
        description = "Show the host, path, handlers and filters that a config has for a URL.",
        sortOptions = false)
final class ExplainCommand implements Callable<Integer> {
    @Parameters(paramLabel = "URL", description = "A whole URL, or a path of the first host.")
    private String address = "";

    @Mixin
    private ConfigOption config = new ConfigOption();

    @ParentCommand
    @SuppressWarnings("NullAway.Init") // Picocli sets it.
    private Main main;

    @Override
    public Integer call() {
        Path file = config.orThatOf(main);
        if (ConfigOption.isRuby(file)) return fail("a Ruby config routes in its callbacks; this reads only YAML");
        boolean isPath = address.startsWith("/");
        Url url;
        try {
            url = Url.parse(Octets.of(isPath ? "http://localhost" + address : address));
        } catch (IllegalArgumentException e) {
            return fail(e.getMessage() + "; give a URL such as http://localhost:8080/a, or a path");
        }
        try {
            var explanation = new RouteExplanation(ConfigFile.load(file, Features.ALL));
            System.out.print(isPath ? explanation.ofFirstHost(url.target()) : explanation.of(url));
            return ExitCode.OK;
        } catch (ConfigError e) {
            System.err.println(e.report());
            return ExitCode.CONFIG;
        }
    }

    private static int fail(String reason) {
        System.err.println("d2o explain: " + reason);
        return ExitCode.USAGE;
    }
}
