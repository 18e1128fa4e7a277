package d2o.config.yaml;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.ConfigError;
import d2o.config.Node;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class YamlReaderTest {
    private final List<String> notices = new ArrayList<>();
    private final YamlReader reader = new YamlReader((_, message) -> notices.add(message));

    @TempDir
    Path folder;

    @Test
    void keepsRepeatedKeysInOrderAndScalarsAsText() {
        assertThat(shape("a: ON\nb: 010\na: ~\nc:")).isEqualTo("{a=ON b=010 a=~ c=}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {<<: {a: 1, b: 2}, a: 3}               | {b=2 a=3}
            {a: 3, <<: {a: 1, b: 2}}               | {a=3 (a=1) b=2}
            {x: 0, <<: {a: 1, a: 2}, y: 0}         | {x=0 a=1 a=2 y=0}
            {<<: [{a: 1}, {a: 2, b: 2}]}           | {b=2 a=1}
            {<<: {a: 1, b: 1}, <<: {a: 2}}         | {b=1 a=2}
            {<<: {<<: {a: 1, b: 1}, b: 2}, c: 3}   | {a=1 b=2 c=3}
            [&m {a: &n [1]}, {<<: *m, b: *n}]      | [{a=[1]} {a=[1] b=[1]}]
            """)
    void merges(String yaml, String expected) {
        assertThat(shape(yaml)).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "http://127.0.0.1:8080/a?b=c",
                "/old?x",
                "127.0.0.1:80",
                "a#b",
                "a%20b",
                "-x",
                "a\"b'c",
                "x=1;y",
                "日本語😀"
            })
    void acceptsPlainScalarsInBlocksAndInBrackets(String value) {
        assertThat(shape("a: %s\nb: {c: %<s}\nd: [%<s]".formatted(value)))
                .isEqualTo("{a=%s b={c=%<s} d=[%<s]}".formatted(value));
    }

    @Test
    void acceptsUnquotedSocketUrlsAndHostKeys() {
        assertThat(shape("a.test:80: http://[unix:/tmp/a.sock]/\nb: \"\\/\""))
                .isEqualTo("{a.test:80=http://[unix:/tmp/a.sock]/ b=/}");
    }

    @Test
    void acceptsTabsBetweenTokens() {
        assertThat(shape("a:\t1\t# one\n\t\n\t# two\nb:\t\n  c:\t\t[x,\ty]\t\nd: \"q\"\t# three\ne:\t|\n  \tkept\n"))
                .isEqualTo("{a=1 b={c=[x y]} d=q e=\tkept\n}");
    }

    @Test
    void readsCharactersThatStraddleTheParsersBuffer() {
        String faces = "😀".repeat(3000);
        assertThat(shape("a: " + faces + "\nb: x" + faces)).isEqualTo("{a=" + faces + " b=x" + faces + "}");
    }

    @ParameterizedTest
    @ValueSource(strings = {"\n", "\r\n", "\r"})
    void knowsTheLineOnWhichEachTextStarts(String ending) {
        String yaml = """
                \uFEFFplain: 😀 1
                literal: | # comment

                  second line
                folded: >-
                  text
                below:
                  'text'
                anchored: &code
                  |
                  text
                alias: *code""";
        List<Node.Entry> entries = read(yaml.replace("\n", ending)).entries();
        assertThat(entries)
                .extracting(entry -> entry.value().scalar().firstLine())
                .containsExactly(1, 3, 6, 8, 11, 11);
        assertThat(entries.getFirst().key().text()).isEqualTo("plain");
        assertThat(entries.get(1).value().text()).isEqualTo("\nsecond line\n");
    }

    @Test
    void readsTheEnvironment() {
        assertThat(shape("a: !env PATH\nb: !env D2O_NEVER_SET")).isEqualTo("{a=" + System.getenv("PATH") + " b=}");
    }

    @Test
    void includesNestMergeAndShareAnchors() throws IOException {
        Path empty = write("empty.conf", "# nothing\n");
        Path inner = write("inner.conf", "x: *outer\ny: &inner 2\nz: 0");
        Path middle = write("middle.conf", "<<: !file " + inner + "\n<<: !file " + empty);
        assertThat(shape("o: &outer 1\n<<: !file " + middle + "\nz: *inner\nagain: !file " + empty))
                .isEqualTo("{o=1 x=1 y=2 z=2 again={}}");
    }

    @Test
    void readsUtf16AsNotepadSavesIt() throws IOException {
        Path file = Files.write(folder.resolve("a.conf"), "\uFEFFa: é\r\n".getBytes(UTF_16LE));
        assertThat(shape(reader.read(file, null))).isEqualTo("{a=é}");
    }

    @Test
    void pointsAtBytesThatAreNotText() throws IOException {
        Path file = Files.write(folder.resolve("a.conf"), "a: 1\r\nb: café!".getBytes(ISO_8859_1));
        assertThatThrownBy(() -> reader.read(file, null)).hasMessage("""
                %s:2:7: this is not UTF-8 text
                    2 | b: caf\uFFFD!
                      |       ^ save the file as UTF-8""", file);
    }

    @Test
    void showsTheChainOfACycle() throws IOException {
        Path a = folder.resolve("a.conf");
        Path b = write("b.conf", "\ny: !file " + a);
        write("a.conf", "x: !file " + b);
        assertThatThrownBy(() -> reader.read(a, null))
                .hasMessage("""
                %s:2:10: %s includes itself
                    2 | y: !file %s
                      |          %s
                  included from %s:1""", b, a, a, "^".repeat(a.toString().length()), a);
    }

    @Test
    void namesAMissingFile() {
        assertThatThrownBy(() -> read("a: !file no.conf")).hasMessage("""
                t.conf:1:10: cannot read no.conf: No such file or directory
                    1 | a: !file no.conf
                      |          ^^^^^^^""");
        assertThatThrownBy(() -> reader.read(folder, null)).hasMessage("cannot read " + folder + ": Is a directory");
    }

    @Test
    void boundsWhatAliasesExpandTo() {
        StringBuilder yaml = new StringBuilder("a0: &a0 [x, x]\n");
        for (int i = 1; i < 40; i++) yaml.append("a%d: &a%<d [*a%d, *a%<d]\n".formatted(i, i - 1));
        assertThatThrownBy(() -> read(yaml.toString())).hasMessageContaining("expands to more than 2000000 values");
    }

    @Test
    void boundsNesting() {
        assertThatThrownBy(() -> read("[".repeat(5000))).hasMessageContaining("nested more than 100 deep");
    }

    @Test
    void saysWhatItIgnores() {
        assertThat(shape("---\na: !flie x\n---\nb: 2")).isEqualTo("{a=x}");
        assertThat(notices)
                .containsExactly(
                        "the tag !flie is ignored; known are !file and !env",
                        "everything after this \"---\" is ignored");
    }

    @Property(seed = "1", tries = 2000)
    void anyTextGivesATreeOrAPlacedError(
            @ForAll
                    @StringLength(max = 14)
                    @Chars({
                        'a', ':', ' ', '\n', '\t', '-', '[', ']', '{', '}', '"', '\'', '&', '*', '!', '|', '#', '?',
                        '%', '\\', '<', ',', 'U', '\0', '\u2028'
                    })
                    String text) {
        try {
            assertThat(new YamlReader((_, _) -> {})
                            .read(new SourceText("t.conf", text, null))
                            .position()
                            .line())
                    .isPositive();
        } catch (ConfigError e) {
            assertThat(e.report()).startsWith("t.conf:").contains("^");
        }
    }

    private Path write(String name, String text) throws IOException {
        return Files.writeString(folder.resolve(name), text);
    }

    private Node read(String yaml) {
        return reader.read(new SourceText("t.conf", yaml, null));
    }

    private String shape(String yaml) {
        return shape(read(yaml));
    }

    /** An overridden entry stands in parentheses. */
    private static String shape(Node node) {
        if (node.isScalar()) return node.text();
        if (node.isSequence())
            return node.items().stream().map(YamlReaderTest::shape).collect(joining(" ", "[", "]"));
        return node.entries().stream()
                .map(entry -> (entry.overridden() ? "(%s=%s)" : "%s=%s")
                        .formatted(entry.key().text(), shape(entry.value())))
                .collect(joining(" ", "{", "}"));
    }
}
