package d2o.cli;

import d2o.cli.process.ExitCode;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What every command mixes in: {@code --help}, and the exit codes for bad input and for a failure. */
@Command(exitCodeOnInvalidInput = ExitCode.USAGE, exitCodeOnExecutionException = ExitCode.SOFTWARE)
final class StandardOptions {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Print this help.")
    boolean help;
}
