package d2o.config.yaml;

import d2o.config.ConfigError;
import d2o.config.InvisibleCharacters;
import d2o.config.Position;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.reader.ReaderException;

/** Puts the YAML parser's errors in the user's terms. */
final class SyntaxErrors {
    private SyntaxErrors() {}

    static ConfigError explain(YAMLException cause, SourceText source) {
        return switch (cause) {
            case MarkedYAMLException marked -> explainMarked(marked, source);
            case ReaderException refused -> {
                int offset = source.text().indexOf(refused.getCodePoint());
                int start = source.text().codePointCount(0, offset);
                String reason = "invalid YAML: the character U+%04X is not allowed".formatted(refused.getCodePoint());
                yield new ConfigError(source.position(start, start), reason);
            }
            default -> new ConfigError(source.position(0, 0), "invalid YAML: " + cause.getMessage());
        };
    }

    private static ConfigError explainMarked(MarkedYAMLException cause, SourceText source) {
        String problem = String.valueOf(cause.getProblem());
        String context = String.valueOf(cause.getContext());
        Position found = at(cause.getProblemMark(), source);
        Position opened = cause.getContextMark() == null ? found : at(cause.getContextMark(), source);
        if (problem.contains("(TAB)")) return error(found, "a tab cannot indent", "use spaces");
        if (context.contains("quoted scalar") && problem.startsWith("found unexpected")) {
            return error(opened, "this quote is never closed", null);
        }
        if (context.contains("double-quoted")) {
            return error(found, problem, "write \\\\ for a backslash, or use single quotes");
        }
        if (problem.startsWith("could not find expected ':'")) return noKey(opened);
        if (problem.startsWith("mapping values are not allowed")) {
            // Without a true space after its colon, the entry above has run on into this one.
            Position above = lineAbove(found, cause.getProblemMark(), source);
            if (InvisibleCharacters.describe(above) != null) return noKey(above);
            return error(found, "a key cannot start here", "check the indentation, or quote a value that holds \": \"");
        }
        if (problem.startsWith("expected <block end>")) {
            String reason = "this does not continue the block that starts on line " + opened.line();
            return error(found, reason, "check the indentation and the quotes");
        }
        if (problem.startsWith("expected ',' or")) {
            String bracket = context.contains("sequence") ? "]" : "}";
            return error(found, "expected \",\" or \"" + bracket + "\"", "the bracket opens on line " + opened.line());
        }
        if (problem.contains("cannot start any token")
                || context.contains("scanning an alias")
                || context.contains("scanning a block scalar")) {
            return error(opened, "a value cannot start with this character", "put the value in quotes");
        }
        return error(found, problem, null);
    }

    private static ConfigError noKey(Position position) {
        return error(position, "expected \"key: value\"", "is a colon missing, or the space after it?");
    }

    /** The end of the nearest text above the line of {@code mark}. */
    private static Position lineAbove(Position place, Mark mark, SourceText source) {
        String before =
                source.text().substring(0, source.text().offsetByCodePoints(0, mark.getIndex() - place.column() + 1));
        int end = before.codePointCount(0, before.stripTrailing().length());
        return source.position(end, end);
    }

    private static Position at(Mark mark, SourceText source) {
        return source.position(mark.getIndex(), mark.getIndex());
    }

    private static ConfigError error(Position position, String reason, @Nullable String hint) {
        return new ConfigError(position, "invalid YAML: " + reason).withHint(hint);
    }
}
