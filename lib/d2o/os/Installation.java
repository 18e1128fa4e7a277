package d2o.os;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** Facts about this installation. */
public final class Installation {
    public static final String VERSION = readVersion();

    private Installation() {}

    /** The folder that holds {@code share/h2o}: {@code H2O_ROOT}, or else where the launcher says that d2o lives. */
    public static Path root() {
        String override = System.getenv("H2O_ROOT");
        return override == null || override.isEmpty()
                ? home()
                : Path.of(override).toAbsolutePath();
    }

    /** Where d2o lives, whatever {@code H2O_ROOT} says. */
    public static Path home() {
        return Path.of(System.getProperty("d2o.home", "")).toAbsolutePath();
    }

    private static String readVersion() {
        try (InputStream in = requireNonNull(Installation.class.getResourceAsStream("version.txt"))) {
            return new String(in.readAllBytes(), UTF_8).strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
