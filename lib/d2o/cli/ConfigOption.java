package d2o.cli;

import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The {@code -c} of a subcommand that reads a config. */
final class ConfigOption {
    @Option(
            names = {"-c", "--conf"},
            paramLabel = "FILE",
            description = "The config (default: conf/h2o.conf).")
    private @Nullable Path file;

    @Mixin
    StandardOptions standard = new StandardOptions();

    /** Whether the file is a Trusterd program, and not YAML. */
    static boolean isRuby(Path file) {
        return file.toString().toLowerCase(Locale.ROOT).endsWith(".rb");
    }

    /** The option may also stand before the subcommand. */
    Path orThatOf(Main main) {
        return file == null ? main.conf() : file;
    }
}
