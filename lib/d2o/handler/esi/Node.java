package d2o.handler.esi;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A part of a parsed template. Nodes are immutable, so that all loops can share those of a cached one. */
@SuppressWarnings("ArrayRecordComponent") // Text is copied straight from its array into the page.
sealed interface Node {
    record Text(byte[] bytes) implements Node {}

    /** Text inside {@code <esi:vars>}. */
    record Vars(Interpolation text) implements Node {}

    record Include(Reference src, @Nullable Reference alt, boolean continueOnError) implements Node {}

    record Try(List<Node> attempt, List<Node> except) implements Node {}

    record Choose(List<When> branches, List<Node> otherwise) implements Node {}

    record When(Expression test, List<Node> content) {}

    /** A mistake in the markup, which is logged with each page that it is part of. */
    record Warning(String message) implements Node {}
}
