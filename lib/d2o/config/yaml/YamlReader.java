package d2o.config.yaml;

import static java.util.Objects.requireNonNullElse;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Position;
import d2o.config.SpellingSuggestions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.events.AliasEvent;
import org.yaml.snakeyaml.events.CollectionStartEvent;
import org.yaml.snakeyaml.events.Event;
import org.yaml.snakeyaml.events.NodeEvent;
import org.yaml.snakeyaml.events.ScalarEvent;
import org.yaml.snakeyaml.parser.Parser;
import org.yaml.snakeyaml.parser.ParserImpl;

/**
 * Turns a config and the files that it includes into one tree, with aliases, merges and tags resolved. It reads the
 * parser's events, because SnakeYAML's own tree would keep an anchor from being used in another file.
 */
public final class YamlReader {
    private static final int MAX_VALUES = 2_000_000;
    private static final int MAX_INCLUDES = 20_000;
    private static final int MAX_DEPTH = 100;

    /** @param size how many values it stands for, with its own aliases expanded */
    private record Anchored(Node node, int size) {}

    private final BiConsumer<Node, String> notices;
    private final SourceText.Opener opener;
    private final Map<String, Anchored> anchors = new HashMap<>();
    private final Deque<Path> openFiles = new ArrayDeque<>();
    private int values;
    private int includes;
    private int depth;

    public YamlReader(BiConsumer<Node, String> notices) {
        this(notices, Files::newInputStream);
    }

    YamlReader(BiConsumer<Node, String> notices, SourceText.Opener opener) {
        this.notices = notices;
        this.opener = opener;
    }

    Node read(Path file, @Nullable Position includedFrom) {
        SourceText source = SourceText.read(file, opener, includedFrom);
        if (openFiles.stream().anyMatch(open -> isSameFile(open, file))) {
            throw new ConfigError(includedFrom, file + " includes itself");
        }
        openFiles.push(file);
        Node root = read(source);
        openFiles.pop();
        return root;
    }

    /** A file of nothing but comments is an empty mapping. */
    public Node read(SourceText source) {
        try {
            return new Document(source).root();
        } catch (YAMLException e) {
            throw SyntaxErrors.explain(e, source);
        }
    }

    private static boolean isSameFile(Path one, Path other) {
        try {
            return Files.isSameFile(one, other);
        } catch (IOException _) {
            return one.equals(other);
        }
    }

    private final class Document {
        private final SourceText source;
        private final LenientScanner scanner;
        private final Parser parser;

        Document(SourceText source) {
            this.source = source;
            this.scanner = new LenientScanner(source);
            this.parser = new ParserImpl(scanner);
        }

        Node root() {
            parser.getEvent(); // The start of the stream.
            Node root = parser.getEvent().is(Event.ID.DocumentStart) ? node() : null;
            if (root != null) {
                parser.getEvent(); // The end of the document.
                Event next = parser.getEvent();
                if (next.is(Event.ID.DocumentStart)) {
                    notices.accept(emptyMapping(position(next)), "everything after this \"---\" is ignored");
                }
            }
            return root == null ? emptyMapping(source.position(0, 0)) : root;
        }

        private Node node() {
            NodeEvent event = (NodeEvent) parser.getEvent();
            if (event instanceof AliasEvent) return alias(event);
            if (++depth > MAX_DEPTH) {
                throw new ConfigError(position(event), "values are nested more than " + MAX_DEPTH + " deep");
            }
            int before = values;
            count(1, event);
            Node node = event instanceof ScalarEvent scalar ? scalar(scalar) : collection((CollectionStartEvent) event);
            depth--;
            if (event.getAnchor() != null) anchors.put(event.getAnchor(), new Anchored(node, values - before));
            return node;
        }

        private Node alias(NodeEvent event) {
            Anchored anchored = anchors.get(event.getAnchor());
            if (anchored == null) {
                String suggestion = SpellingSuggestions.suggest(event.getAnchor(), anchors.keySet());
                throw new ConfigError(position(event), "no anchor \"" + event.getAnchor() + "\" is defined before this")
                        .withHint(requireNonNullElse(suggestion, "put a value that starts with * in quotes"));
            }
            count(anchored.size(), event);
            return anchored.node();
        }

        private Node scalar(ScalarEvent event) {
            int start = scanner.startOfScalar(event.getStartMark()).getIndex();
            Position position = source.position(start, event.getEndMark().getIndex());
            int firstLine = position.line() + (event.isLiteral() || event.isFolded() ? 1 : 0);
            Node.Scalar scalar = new Node.Scalar(position, event.getValue(), firstLine);
            return switch (requireNonNullElse(event.getTag(), "")) {
                case "!file" -> include(scalar);
                case "!env" ->
                    new Node.Scalar(position, requireNonNullElse(System.getenv(scalar.value()), ""), firstLine);
                case String other -> {
                    if (isOwnTag(other))
                        notices.accept(scalar, "the tag " + other + " is ignored; known are !file and !env");
                    yield scalar;
                }
            };
        }

        private Node include(Node name) {
            if (++includes > MAX_INCLUDES) throw name.error("more than " + MAX_INCLUDES + " files are included");
            return read(name.path(), name.position());
        }

        private Node collection(CollectionStartEvent start) {
            if (isOwnTag(requireNonNullElse(start.getTag(), ""))) {
                throw new ConfigError(
                        position(start), "the tag " + start.getTag() + " cannot take a list or a mapping");
            }
            boolean isMapping = start.is(Event.ID.MappingStart);
            List<Node> children = new ArrayList<>();
            while (!parser.checkEvent(isMapping ? Event.ID.MappingEnd : Event.ID.SequenceEnd)) children.add(node());
            int end = parser.getEvent().getEndMark().getIndex();
            Position position = source.position(start.getStartMark().getIndex(), end);
            if (!isMapping) return new Node.Sequence(position, List.copyOf(children));
            List<Node.Entry> entries = new ArrayList<>();
            for (int i = 0; i < children.size(); i += 2)
                entries.add(new Node.Entry(children.get(i), children.get(i + 1)));
            return new Node.Mapping(position, MergeKeys.resolve(entries));
        }

        private void count(int more, Event event) {
            values += more;
            if (values > MAX_VALUES) {
                throw new ConfigError(position(event), "the config expands to more than " + MAX_VALUES + " values");
            }
        }

        private Position position(Event event) {
            return source.position(
                    event.getStartMark().getIndex(), event.getEndMark().getIndex());
        }

        private static boolean isOwnTag(String tag) {
            return tag.length() > 1 && tag.startsWith("!");
        }

        private static Node emptyMapping(Position position) {
            return new Node.Mapping(position, List.of());
        }
    }
}
