package d2o.handler.esi.template;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A part of a parsed template. Nodes are immutable, so that all loops can share those of a cached one. */
@SuppressWarnings("ArrayRecordComponent") // Text is copied straight from its array into the page.
public sealed interface TemplateNode {
    record Text(byte[] bytes) implements TemplateNode {}

    /** Text inside {@code <esi:vars>}. */
    record Vars(Interpolation text) implements TemplateNode {}

    record Include(IncludeReference src, @Nullable IncludeReference alt, boolean continueOnError)
            implements TemplateNode {}

    record Try(List<TemplateNode> attempt, List<TemplateNode> except) implements TemplateNode {}

    record Choose(List<When> branches, List<TemplateNode> otherwise) implements TemplateNode {}

    record When(Expression test, List<TemplateNode> content) {}

    /** A mistake in the markup, which is logged with each page that it is part of. */
    record Warning(String message) implements TemplateNode {}
}
