package d2o.http;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.FuzzTarget;
import java.util.List;

/** A link reads the same when it stands alone, and what it names is a clean request or is refused. */
public final class LinkFuzzing implements FuzzTarget {
    private static final Url PAGE = Url.parse("https://a.test/b/c?d");

    @Override
    public List<String> seeds() {
        return List.of(
                "</a.css>; rel=preload; as=style, <../b.js?c#d>; rel=\"next preload\"; critical",
                "<//[::1]:8/%2e%2e/a b>; rel=preload; nopush; title=\"a, b\"; x-http2-push-only",
                "<https://b.test:443>;REL = Preload",
                "<".repeat(4000));
    }

    @Override
    public void check(String input) {
        for (WebLink link : WebLink.allIn(input)) {
            assertThat(input).contains(link.text());
            WebLink alone = WebLink.allIn(link.text()).getFirst();
            assertThat(alone.reference()).isEqualTo(link.reference());
            assertThat(alone.isPreload()).isEqualTo(link.isPreload());
            Url url;
            try {
                url = PAGE.resolve(link.reference());
            } catch (IllegalArgumentException refused) {
                continue;
            }
            assertThat(url.toString()).matches("https?://[^\\x00-\\x20\\x7f#]+");
        }
    }
}
