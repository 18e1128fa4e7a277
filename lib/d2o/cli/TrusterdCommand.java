package d2o.cli;

import d2o.cli.process.ExitCode;
import d2o.cli.process.NettyLog;
import d2o.config.ConfigError;
import d2o.log.StreamErrorLog;
import d2o.os.Installation;
import d2o.ruby.runtime.RubyProgram;
import d2o.ruby.trusterd.ProgramSession;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code bin/trusterd}. */
@Command(
        name = "trusterd",
        description = "Runs a Ruby program that uses Trusterd's HTTP2::Server or HTTP2::Client.",
        sortOptions = false)
public final class TrusterdCommand implements Callable<Integer> {
    private static final int FAILED = 1;

    @Option(names = "-c", description = "Check the syntax, and run nothing.")
    private boolean checkOnly;

    @Option(names = "-e", paramLabel = "CODE", description = "One line of the program, in place of FILE.")
    private List<String> lines = new ArrayList<>();

    @Option(names = "-b", description = "Refused: mruby bytecode cannot run here.")
    private boolean bytecode;

    @Option(names = "-v", description = "Print the version, then run verbosely.")
    private boolean versionAndVerbose;

    @Option(names = "--verbose", description = "Turn on Ruby's warnings.")
    private boolean verbose;

    @Option(names = "--version", description = "Print the version.")
    private boolean version;

    @Option(names = "--copyright", description = "Print whose work this is.")
    private boolean copyright;

    @Mixin
    StandardOptions standard = new StandardOptions();

    @Parameters(paramLabel = "FILE [ARGUMENT]", description = "The program, then what it finds in ARGV.")
    private List<String> operands = new ArrayList<>();

    private final List<String> commandLine;

    private TrusterdCommand(List<String> commandLine) {
        this.commandLine = commandLine;
    }

    public static void main(String[] arguments) {
        NettyLog.skipSlf4j();
        System.exit(execute(arguments));
    }

    static int execute(String... arguments) {
        return new CommandLine(new TrusterdCommand(List.of(arguments)))
                .setStopAtPositional(true)
                .setExpandAtFiles(false)
                .execute(arguments);
    }

    @Override
    public Integer call() {
        if (version || versionAndVerbose) System.out.println("trusterd (d2o " + Installation.VERSION + ")");
        if (copyright) System.out.println("d2o - Copyright (c) the d2o authors");
        boolean hasProgram = !lines.isEmpty() || !operands.isEmpty();
        if (version || copyright || (versionAndVerbose && !hasProgram)) return ExitCode.OK;
        if (bytecode) return refuse(FAILED, "mruby bytecode (-b) cannot run here; give the Ruby source instead");
        if (!hasProgram) return refuse(ExitCode.USAGE, "name the program to run, such as conf/trusterd.conf.rb");
        try {
            return checkOnly ? check(program()) : run(program());
        } catch (ConfigError e) {
            System.err.println(e.report());
            return FAILED;
        }
    }

    private RubyProgram program() {
        RubyProgram program = lines.isEmpty()
                ? RubyProgram.inFile(operands.getFirst(), operands.subList(1, operands.size()))
                : RubyProgram.inline(String.join("\n", lines), operands);
        return verbose || versionAndVerbose ? program.withWarnings() : program;
    }

    private static int check(RubyProgram program) {
        program.checkSyntax();
        System.out.println("Syntax OK");
        return ExitCode.OK;
    }

    private int run(RubyProgram program) {
        try (var log = new StreamErrorLog(new FileOutputStream(FileDescriptor.err))) {
            return ProgramSession.run(program, new TrusterdProcess(log, commandLine), log);
        }
    }

    private static int refuse(int exitCode, String reason) {
        System.err.println("trusterd: " + reason);
        return exitCode;
    }
}
