package d2o.handler.esi;

import d2o.handler.esi.template.EsiException;
import d2o.handler.esi.template.TemplateNode;
import d2o.handler.esi.template.TemplateParser;
import d2o.http.SharedContent;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A whole document, parsed. That of a stored response is kept with it, so it is parsed once for all loops.
 *
 * @param size its length after decompression
 * @param weight about how much memory it takes
 */
record Template(List<TemplateNode> nodes, long size, long weight, boolean hasMarkup) {
    /** The same stored response may be markup under one set of options, and text under another. */
    private enum Key {
        PARSED,
        VERBATIM
    }

    /** @throws EsiException if its markup takes more than {@code maxBytes} of memory */
    static Template parse(byte[] content, long maxBytes) {
        List<TemplateNode> nodes = new ArrayList<>();
        TemplateParser parser = new TemplateParser(maxBytes, node -> {
            nodes.add(node);
            if (nodes.size() > maxBytes / TemplateParser.NODE_BYTES)
                throw new EsiException("it has too many tags for max_page_bytes");
        });
        parser.add(content);
        parser.finish();
        return new Template(List.copyOf(nodes), content.length, parser.weight(), parser.sawMarkup());
    }

    static Template verbatim(byte[] content) {
        return new Template(List.of(new TemplateNode.Text(content)), content.length, content.length, false);
    }

    static @Nullable Template keptWith(@Nullable SharedContent stored, ContentKind kind) {
        return stored == null ? null : (Template) stored.derived(keyFor(kind));
    }

    @SuppressWarnings("ReferenceEquality") // A document without markup is the stored array itself, and weighs nothing.
    void keepWith(SharedContent stored, ContentKind kind) {
        boolean isStoredArray = nodes.size() == 1
                && nodes.getFirst() instanceof TemplateNode.Text(byte[] text)
                && text == stored.bytes();
        stored.keep(keyFor(kind), this, isStoredArray ? 0 : weight);
    }

    private static Key keyFor(ContentKind kind) {
        return kind == ContentKind.OPAQUE ? Key.VERBATIM : Key.PARSED;
    }
}
