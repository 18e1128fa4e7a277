package d2o.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class UrlTest {
    @ParameterizedTest
    @CsvSource(textBlock = """
            HTTP://Shop.Test,              http://shop.test/,             80
            https://a.test?q#top,          https://a.test/?q,             443
            http://a.test#top/?q,          http://a.test/,                80
            http://a.test:/,               http://a.test/,                80
            http://[::1]:8080/a|b,         http://[::1]:8080/a|b,         8080
            http://[unix:/run/App.sock]/x, http://[unix:/run/App.sock]/x, 80
            """)
    void parses(String text, String canonical, int port) {
        assertThat(Url.parse(text)).hasToString(canonical).returns(port, Url::port);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/a",
                "ftp://a/",
                "http://",
                "http://u@a/",
                "http://a:65536/",
                "http://a:8x/",
                "http://a b/",
                "http://[::g]/",
                "http://[::1/",
                "http://[::1]x/",
                "http://[unix:]/",
                "http://a/b c",
                "http://a/\r\nx: y"
            })
    void refuses(String text) {
        assertThatIllegalArgumentException().isThrownBy(() -> Url.parse(text)).withMessageContaining(text);
    }

    /** The examples of RFC 3986, 5.4. */
    @ParameterizedTest
    @CsvSource(textBlock = """
            g,          http://a/b/c/g
            ./g,        http://a/b/c/g
            /g,         http://a/g
            //g,        http://g/
            ?y,         http://a/b/c/d;p?y
            '#s',       http://a/b/c/d;p?q
            '',         http://a/b/c/d;p?q
            g?y#s,      http://a/b/c/g?y
            .,          http://a/b/c/
            ..,         http://a/b/
            ../..,      http://a/
            ../../../g, http://a/g
            /./g,       http://a/g
            ..g,        http://a/b/c/..g
            g/../h,     http://a/b/c/h
            g?y/../x,   http://a/b/c/g?y/../x
            """)
    void resolves(String reference, String result) {
        assertThat(Url.parse("http://a/b/c/d;p?q").resolve(reference)).hasToString(result);
    }

    @Test
    void anOriginIsSchemeHostAndPort() {
        Url url = Url.parse("http://a/x");
        assertThat(url.hasSameOrigin(Url.parse("http://A:80/y"))).isTrue();
        assertThat(url.hasSameOrigin(Url.parse("https://a:80/"))).isFalse();
        assertThat(url.hasSameOrigin(Url.parse("http://a:81/"))).isFalse();
    }

    @Test
    void anAuthorityNamesWhatToConnectTo() {
        assertThat(Authority.parse("[::1]:1").bareHost()).isEqualTo("::1");
        assertThat(Authority.parse("[unix:/a:b]").unixPath()).isEqualTo("/a:b");
        assertThat(Authority.parse("a").unixPath()).isNull();
    }

    @Property(seed = "1", tries = 3000)
    void whatPassesAsAnAuthorityIsSafeInAUrlAndStable(
            @ForAll @StringLength(max = 7) @Chars({'a', 'A', '1', ':', '[', ']', '/', '@', '%', ' ', '\n', '#', '?'})
                    String text) {
        Authority authority = Authority.parse(text);
        if (authority == null) return;
        assertThat(authority.toString()).doesNotContain("/", "@", " ", "\n", "#", "?");
        assertThat(Url.parse("http://" + authority + "/").authority()).isEqualTo(authority);
    }

    @ParameterizedTest
    @ValueSource(strings = {"[::1%a/b]", "[::1%\r\nx: y]", "[::1%<b>]"})
    void anIpv6ZoneHidesNothing(String text) {
        assertThat(Authority.parse(text)).isNull();
    }
}
