package d2o.codec;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FieldNameCacheTest {
    @Test
    void eachNameKeepsItsSpellingWhateverCameBefore() {
        for (int i = 0; i < 20_000; i++) {
            String name = (i % 2 == 0 ? "x-a" : "x-A") + i / 2 % 3000 + "-name".repeat(i % 20);
            assertThat(read(name)).hasToString(name);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "x name", "x\0name", "x\u00e9name", "x-name "})
    void whatIsNoTokenIsRefusedEachTime(String name) {
        read("x-name");
        assertThatIllegalArgumentException().isThrownBy(() -> read(name));
        assertThatIllegalArgumentException().isThrownBy(() -> read(name));
    }

    private static CharSequence read(String name) {
        return FieldNameCache.ofThisThread().name(("\n" + name + ": a").getBytes(ISO_8859_1), 1, name.length());
    }
}
