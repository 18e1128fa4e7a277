package d2o.cli;

import d2o.cli.process.ExitCode;
import d2o.ruby.runtime.JRubyProgram;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Stack;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IParameterPreprocessor;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;

/** A command that the bundled JRuby runs. It gets its arguments as they were typed, {@code --help} included. */
abstract class RubyCommand implements Callable<Integer> {
    private final List<String> arguments;

    private RubyCommand(String... first) {
        arguments = new ArrayList<>(List.of(first));
    }

    @Override
    public Integer call() {
        JRubyProgram.run(arguments);
        return ExitCode.OK;
    }

    @Command(name = "ruby", description = "Run a Ruby program on the bundled JRuby.", preprocessor = Verbatim.class)
    static final class Ruby extends RubyCommand {}

    @Command(name = "gem", description = "Install and manage gems for handlers.", preprocessor = Verbatim.class)
    static final class Gem extends RubyCommand {
        Gem() {
            super("-S", "gem");
        }
    }

    @Command(
            name = "bundle",
            description = "Run Bundler, to install the gems of a Gemfile.",
            preprocessor = Verbatim.class)
    static final class Bundle extends RubyCommand {
        Bundle() {
            super("-S", "bundle");
        }
    }

    @Command(
            name = "irb",
            description = "Open a console that has the Ruby API of handlers.",
            preprocessor = Verbatim.class)
    static final class Irb extends RubyCommand {
        Irb() {
            super("-r", "d2o/console", "-e", "H2O::Native::Console.start", "--");
        }
    }

    static final class Verbatim implements IParameterPreprocessor {
        @Override
        @SuppressWarnings("JdkObsolete") // Picocli's choice.
        public boolean preprocess(Stack<String> rest, CommandSpec command, ArgSpec none, Map<String, Object> info) {
            while (!rest.isEmpty()) ((RubyCommand) command.userObject()).arguments.add(rest.pop());
            return true;
        }
    }
}
