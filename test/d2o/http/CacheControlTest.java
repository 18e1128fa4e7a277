package d2o.http;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CacheControlTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            max-age=60                           | 60
            public,MAX-AGE=0060                  | 60
            max-age="60"                         | 60
            max-age=60, max-age=5                | 60
            x="a, max-age=9", max-age=1          | 1
            x="a\\", max-age=9"                  | -1
            x="never closed, max-age=7           | 7
            max-age=-5                           | 0
            max-age='60'                         | 0
            max-age                              | 0
            max-age=99999999999999999999999      | 2147483648
            s-maxage=60                          | -1
            """)
    void readsSeconds(String field, long seconds) {
        assertThat(CacheControl.of(new Headers().add("Cache-Control", field)).seconds("max-age"))
                .isEqualTo(seconds);
    }

    @Test
    void tellsADirectiveForSomeFieldsFromOneForTheWholeResponse() {
        Headers headers = new Headers().add("cache-control", "private=\"set-cookie, x-user\"");
        assertThat(CacheControl.of(headers).fieldNames("private")).containsExactly("set-cookie", "x-user");
        assertThat(CacheControl.of(headers).hasUnqualified("private")).isFalse();
        assertThat(CacheControl.of(headers.add("cache-control", "private")).hasUnqualified("private"))
                .isTrue();
    }

    @Test
    void takesOnlyTheSurrogateDirectivesThatAreMeantForUs() {
        CacheControl control = CacheControl.forSurrogate(new Headers()
                .add("surrogate-control", "max-age=1, no-store;cdn, max-age=2;d2o, content=\"ESI/1.0 X;Y\""));
        assertThat(control.seconds("max-age")).isEqualTo(2);
        assertThat(control.has("no-store")).isFalse();
        assertThat(control.argument("content")).isEqualTo("ESI/1.0 X;Y");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            max-age=5, max-age=60;a=b | 60
            max-age=60, &&&           | -1
            max-age = 60              | -1
            max-age="60"              | -1
            """)
    void readsTheFieldForCdnsAsADictionary(String field, long seconds) {
        assertThat(CacheControl.forCdn(new Headers().add("cdn-cache-control", field))
                        .seconds("max-age"))
                .isEqualTo(seconds);
    }
}
