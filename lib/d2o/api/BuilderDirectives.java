package d2o.api;

import d2o.config.Node;
import d2o.config.Position;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Map;

/** Turns a builder's arguments into config nodes. Their errors point at the line that called the builder. */
final class BuilderDirectives {
    private BuilderDirectives() {}

    static Node.Entry entry(String name, Object value) {
        String text = (name + ": " + value).lines().findFirst().orElse("");
        StackWalker.StackFrame caller = StackWalker.getInstance()
                .walk(frames -> frames.dropWhile(BuilderDirectives::isOurs).findFirst())
                .orElseThrow();
        String file = caller.getFileName() == null ? caller.getClassName() : caller.getFileName();
        Position position = new Position(file, Math.max(1, caller.getLineNumber()), 1, text.length(), text, null);
        return new Node.Entry(node(name, position), node(value, position));
    }

    /** Ruby source counts its own lines, under a name that says where it is mounted. */
    static Node.Entry ruby(String path, String source) {
        String text = source.lines().findFirst().orElse("");
        Position position = new Position("ruby:" + path, 1, 1, text.length(), text, null);
        return new Node.Entry(node("ruby.handler", position), node(source, position));
    }

    private static boolean isOurs(StackWalker.StackFrame frame) {
        return frame.getClassName().matches("d2o\\.api\\.(BuilderDirectives|Web(Server|Client)\\$Builder)");
    }

    private static Node node(Object value, Position position) {
        return switch (value) {
            case Map<?, ?> map ->
                new Node.Mapping(
                        position,
                        map.entrySet().stream()
                                .map(each ->
                                        new Node.Entry(node(each.getKey(), position), node(each.getValue(), position)))
                                .toList());
            case Collection<?> items ->
                new Node.Sequence(
                        position,
                        items.stream().map(item -> node(item, position)).toList());
            case Number number -> node(new BigDecimal(number.toString()).toPlainString(), position);
            case CharSequence _, Boolean _, Path _ -> new Node.Scalar(position, value.toString(), position.line());
            default ->
                throw new IllegalArgumentException(
                        "a directive takes strings, numbers, booleans, paths, lists and maps," + " not a "
                                + value.getClass().getName());
        };
    }
}
