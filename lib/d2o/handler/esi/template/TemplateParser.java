package d2o.handler.esi.template;

import static d2o.handler.esi.template.EsiException.quote;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Builds nodes from a stream of bytes, and hands over each one at the top level as soon as it is whole. */
public final class TemplateParser implements Tokenizer.Listener {
    private static final int MAX_NESTING = 32;

    /** What a tag or a variable takes in memory once it is parsed, roughly. */
    public static final int NODE_BYTES = 256;

    /** An element that is open, or whose parent is. */
    private static final class Element {
        final String name;
        final Map<String, String> attributes;
        final List<TemplateNode> content = new ArrayList<>();

        /** The branches of a {@code try} or a {@code choose}. */
        final List<Element> branches = new ArrayList<>();

        Element(Tag tag) {
            this.name = tag.name();
            this.attributes = tag.attributes();
        }

        List<Element> branches(String kind) {
            return branches.stream().filter(branch -> branch.name.equals(kind)).toList();
        }

        List<TemplateNode> contentOf(String kind) {
            return branches(kind).stream()
                    .flatMap(branch -> branch.content.stream())
                    .toList();
        }
    }

    private final Tokenizer tokenizer = new Tokenizer(this);
    private final long maxElementBytes;
    private final Consumer<TemplateNode> receiver;
    private final List<Element> open = new ArrayList<>();

    /** Text in an element is gathered up to the next tag, as a variable may be split across chunks too. */
    private final ByteArrayOutputStream text = new ByteArrayOutputStream();

    private long elementBytes;
    private long weight;

    /** @param maxElementBytes bounds what an element holds, which has to be kept until its end */
    public TemplateParser(long maxElementBytes, Consumer<TemplateNode> receiver) {
        this.maxElementBytes = maxElementBytes;
        this.receiver = receiver;
    }

    /**
     * Keeps {@code chunk}, which nobody may modify.
     *
     * @throws EsiException if the template is past a limit
     */
    public void add(byte[] chunk) {
        tokenizer.add(chunk);
    }

    /** @throws EsiException if the template is past a limit */
    public void finish() {
        tokenizer.finish();
        flushText();
        open.forEach(element -> warn("<esi:" + element.name + "> is never closed"));
        closeDownTo(0);
    }

    public boolean sawMarkup() {
        return tokenizer.sawMarkup();
    }

    /** About how much memory the nodes so far take. */
    public long weight() {
        return weight;
    }

    /** About how much memory the elements that are still open take. */
    public long openBytes() {
        return open.isEmpty() ? 0 : elementBytes;
    }

    @Override
    public void onText(byte[] bytes) {
        count(bytes.length);
        if (open.isEmpty()) receiver.accept(new TemplateNode.Text(bytes));
        else text.writeBytes(bytes);
    }

    @Override
    public void onTag(Tag tag, int length) {
        count(length + NODE_BYTES);
        flushText();
        // These have no content, so they are whole even if their author forgot the slash.
        boolean isVoid = tag.name().equals("include") || tag.name().equals("comment");
        if (tag.kind() == Tag.Kind.END) {
            if (!isVoid) close(tag.name());
        } else if (isVoid || tag.kind() == Tag.Kind.EMPTY) {
            complete(new Element(tag));
        } else if (open.size() == MAX_NESTING) {
            throw new EsiException("elements are nested more than " + MAX_NESTING + " deep");
        } else {
            open.add(new Element(tag));
        }
    }

    @Override
    public void onMalformedTag(String tag) {
        warn("dropped the malformed tag " + quote(tag));
    }

    private void count(long bytes) {
        weight += bytes;
        elementBytes = open.isEmpty() ? 0 : elementBytes + bytes;
        if (elementBytes > maxElementBytes) {
            throw new EsiException("<esi:" + open.getFirst().name + "> holds more than " + maxElementBytes + " bytes");
        }
    }

    private void flushText() {
        if (text.size() == 0) return;
        if (open.stream().anyMatch(element -> element.name.equals("vars"))) {
            emit(new TemplateNode.Vars(Interpolation.parse(text.toString(ISO_8859_1), () -> count(NODE_BYTES))));
        } else {
            emit(new TemplateNode.Text(text.toByteArray()));
        }
        text.reset();
    }

    private void close(String name) {
        int depth = open.size() - 1;
        while (depth >= 0 && !open.get(depth).name.equals(name)) depth--;
        if (depth < 0) warn("dropped " + quote("</esi:" + name + ">") + ", which closes nothing");
        else closeDownTo(depth);
    }

    private void closeDownTo(int depth) {
        while (open.size() > depth) complete(open.removeLast());
    }

    private void complete(Element element) {
        switch (element.name) {
            case "include" -> emit(include(element.attributes));
            case "try" -> emit(new TemplateNode.Try(element.contentOf("attempt"), element.contentOf("except")));
            case "choose" -> choose(element);
            case "vars" -> element.content.forEach(this::emit);
            case "attempt", "except" -> addBranch("try", element);
            case "when", "otherwise" -> addBranch("choose", element);
            case "remove", "comment" -> {}
            default -> drop(element);
        }
    }

    private static TemplateNode include(Map<String, String> attributes) {
        String alt = attributes.get("alt");
        return new TemplateNode.Include(
                new IncludeReference(attributes.getOrDefault("src", "")),
                alt == null ? null : new IncludeReference(alt),
                "continue".equals(attributes.get("onerror")));
    }

    private void choose(Element element) {
        List<TemplateNode.When> branches = new ArrayList<>();
        for (Element when : element.branches("when")) {
            try {
                branches.add(new TemplateNode.When(
                        ExpressionParser.parse(when.attributes.getOrDefault("test", "")), when.content));
            } catch (EsiException e) {
                emit(new TemplateNode.Warning(String.valueOf(e.getMessage())));
            }
        }
        List<Element> otherwise = element.branches("otherwise");
        emit(new TemplateNode.Choose(branches, otherwise.isEmpty() ? List.of() : otherwise.getFirst().content));
    }

    private void addBranch(String parent, Element branch) {
        if (!open.isEmpty() && open.getLast().name.equals(parent))
            open.getLast().branches.add(branch);
        else drop(branch);
    }

    private void drop(Element element) {
        emit(new TemplateNode.Warning(
                "dropped " + quote("<esi:" + element.name + ">") + ", which is unknown or out of place"));
    }

    private void emit(TemplateNode node) {
        if (open.isEmpty()) receiver.accept(node);
        else open.getLast().content.add(node);
    }

    /** Goes to the top level, as the mistake may be what put it in an element that is not rendered. */
    private void warn(String message) {
        weight += NODE_BYTES + message.length();
        receiver.accept(new TemplateNode.Warning(message));
    }
}
