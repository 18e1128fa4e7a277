package d2o.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.util.AsciiString;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HeadersTest {
    @Test
    void keepsOrderAndCaseButComparesWithoutCase() {
        Headers headers = new Headers().add("X-A", "1").add("b", "2").add(AsciiString.of("x-a"), "3");
        assertThat(headers.get("x-A")).isEqualTo("1");
        assertThat(headers.getAll("X-a")).containsExactly("1", "3");
        assertThat(headers).hasToString("X-A: 1\nb: 2\nx-a: 3\n");
        assertThat(headers.set("X-a", "4")).hasToString("b: 2\nX-a: 4\n");
    }

    @ParameterizedTest
    @CsvSource({"X-Name, x-nAME, true", "x-name, x-nane, false", "x^name, x~name, false", "x-name, x-nam, false"})
    void findsANameWhetherItIsBytesOrChars(String name, String wanted, boolean found) {
        AsciiString parsed = new AsciiString(":" + name).subSequence(1, name.length() + 1, false);
        assertThat(new Headers().add(parsed, "").contains(wanted)).isEqualTo(found);
        assertThat(new Headers().add(name, "").contains(AsciiString.of(wanted))).isEqualTo(found);
    }

    @Test
    void noticesAnAliasThatIsAddedAfterTheNamesWereChecked() {
        Headers headers = new Headers().add("x-user", "a");
        assertThat(headers.areAllPlain()).isTrue();
        assertThat(headers.copy().add("x_user", "b").areAllPlain()).isFalse();
    }

    @Test
    void splitsTokensOverAllLines() {
        Headers headers = new Headers().add("vary", " a, ,B ").add("Vary", "c");
        assertThat(headers.tokens("vary")).containsExactly("a", "B", "c");
        assertThat(headers.hasToken("vary", "b")).isTrue();
        assertThat(headers.hasToken("vary", "bc")).isFalse();
    }

    @Test
    void dropsWhatBelongsToOneConnection() {
        Headers headers = new Headers()
                .add("Connection", "x-private")
                .add("X-Private", "1")
                .add("kept", "1");
        List.of("TE", "upgrade", "keep-alive", "http2-settings", "proxy-connection", "Transfer-Encoding")
                .forEach(name -> headers.add(name, "1"));
        assertThat(headers.removeHopByHop()).hasToString("kept: 1\n");
    }

    @Test
    void aCopyIsItsOwn() {
        Headers original = new Headers().add("a", "1");
        Headers copy = original.copy().add("b", "2");
        copy.setValue(0, "3");
        assertThat(original).hasToString("a: 1\n");
        assertThat(copy).hasToString("a: 3\nb: 2\n");
    }

    @Test
    void refusesWhatCouldSplitAMessage() {
        assertThat(List.of("", "a b", "a:", "a\n", "é", ":path")).noneMatch(Headers::isValidName);
        assertThat(List.of("a\rb", "a\nb", "a\0")).noneMatch(Headers::isValidValue);
        assertThat(List.of("", "a\tb", Octets.of("é"))).allMatch(Headers::isValidValue);
    }

    @Test
    void refusesCharsThatAreNotOctets() {
        assertThat(List.of("a\u010d\u010ab", "\u010a")).noneMatch(Headers::isValidValue);
        assertThat(Headers.isValidName("\u0161")).isFalse();
    }

    @Property(seed = "1")
    void removingANameLeavesTheRestInOrder(@ForAll @Chars({'a', 'A', 'b', 'c'}) String names) {
        Headers headers = new Headers();
        names.chars().forEach(name -> headers.add(Character.toString(name), ""));
        assertThat(headers.remove("a").toString().replace(": \n", "")).isEqualTo(names.replaceAll("[aA]", ""));
    }
}
