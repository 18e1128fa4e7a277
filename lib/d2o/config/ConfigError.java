package d2o.config;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import org.jspecify.annotations.Nullable;

/** A fault in the user's config, or in what it names. It is shown through {@link #report}, never as a stack trace. */
@SuppressWarnings("serial")
public final class ConfigError extends RuntimeException {
    private final @Nullable Position position;
    private final @Nullable String directive;
    private final String reason;
    private final @Nullable String hint;

    public ConfigError(@Nullable Position position, String reason) {
        this(position, null, reason, null);
    }

    private ConfigError(@Nullable Position position, @Nullable String directive, String reason, @Nullable String hint) {
        super(reason, null, false, false);
        this.position = position;
        this.directive = directive;
        this.reason = reason;
        this.hint = hint;
    }

    /** Why a file could not be used, in the system's words and without its name. */
    public static String reason(IOException cause) {
        return switch (cause) {
            case NoSuchFileException _ -> "No such file or directory";
            case AccessDeniedException _ -> "Permission denied";
            case FileSystemException other when other.getReason() != null -> other.getReason();
            default -> cause.getMessage() == null ? cause.toString() : cause.getMessage();
        };
    }

    /** Adds the way out, which is shown beside the marked text. */
    public ConfigError withHint(@Nullable String hint) {
        return new ConfigError(position, directive, reason, hint);
    }

    /** Names the directive at fault, unless an inner one is named already. */
    public ConfigError in(String name) {
        return directive == null ? new ConfigError(position, name, reason, hint) : this;
    }

    /** Keeps the enclosing directives from adding their names. */
    ConfigError complete() {
        return in("");
    }

    /** The reason and the hint alone, for a front end that names the place in its own way. */
    public String summary() {
        return hint == null ? reason : reason + "; " + hint;
    }

    /** The place, the reason, the line itself and the hint, with no final newline. */
    public String report() {
        String message = directive == null || directive.isEmpty() ? reason : directive + ": " + reason;
        if (position == null) return hint == null ? message : message + "; " + hint;
        StringBuilder report = new StringBuilder()
                .append("%s:%d:%d: %s\n".formatted(position.file(), position.line(), position.column(), message))
                .append("%5d | %s\n".formatted(position.line(), position.lineText()))
                .append("      | ")
                .append(indentation(position))
                .append("^".repeat(Math.max(1, position.width())));
        if (hint != null) report.append(' ').append(hint);
        String invisible = InvisibleCharacters.describe(position);
        if (invisible != null) report.append("\n  ").append(invisible);
        for (Position from = position.includedFrom(); from != null; from = from.includedFrom()) {
            report.append("\n  included from ").append(from.file()).append(':').append(from.line());
        }
        return report.toString();
    }

    /** Blanks as wide as the line up to the column. Tabs stay tabs, so that the marks line up. */
    private static String indentation(Position position) {
        int[] before =
                position.lineText().codePoints().limit(position.column() - 1).toArray();
        StringBuilder blanks = new StringBuilder();
        for (int c : before) blanks.append(c == '\t' ? '\t' : ' ');
        return blanks.toString();
    }

    @Override
    public String getMessage() {
        return report();
    }
}
