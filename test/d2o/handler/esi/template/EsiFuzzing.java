package d2o.handler.esi.template;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Url;
import d2o.testing.FuzzTarget;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Input is read as a template, as the test of an {@code <esi:when>}, and as text with variables. */
public final class EsiFuzzing implements FuzzTarget {
    private static final String VALUE = Octets.of("a=é<script>%3Cscript%3E");

    private final Variables variables;

    public EsiFuzzing() {
        Headers headers = new Headers();
        Stream.of("accept-language", "cookie", "referer", "user-agent").forEach(name -> headers.add(name, VALUE));
        Request request = Request.of("GET", Url.parse("http://a.test/?" + VALUE), headers, Body.EMPTY);
        variables = new Variables(request.withAuthority(VALUE), null);
    }

    @Override
    public List<String> seeds() {
        return List.of(
                "a<esi:include src=\"/b?c=$(QUERY_STRING{a})&amp;d\" alt='/e' onerror=\"continue\"/><!--esi f -->",
                "<esi:choose><esi:when test=\"1>0\">a</esi:when><esi:otherwise>b</esi:otherwise></esi:choose>",
                "<esi:try><esi:attempt><esi:vars>$(HTTP_HOST)</esi:attempt></esi:remove><esi:x y>-->",
                "!($(HTTP_COOKIE{a}|'b')=='''c''') && -1.5<=2 | $(HTTP_ACCEPT_LANGUAGE{en}) & true",
                "/$(HTTP_USER_AGENT{os})/$(HTTP_USER_AGENT{version}|x)/../$(HTTP_REFERER)",
                "<esi:include src='a>b' c><!--esi--->--><!--esign--><esi:include\nsrc = '&#x2f;&#1114112;' /><!--esi",
                "<esi:comment text='" + "x>".repeat(Tokenizer.MAX_TAG_BYTES / 2) + "'/>");
    }

    @Override
    public void check(String input) {
        String whole = parse(input, Math.max(1, input.length()));
        assertThat(parse(input, 1)).as("where it is cut shows").isEqualTo(whole);
        assertThat(parse(input, 5)).as("where it is cut shows").isEqualTo(whole);
        unlessRefused(() -> ExpressionParser.parse(input).isTrue(variables));
        assertThat(brackets(Interpolation.parse(input, () -> {}).inHtml(variables, Long.MAX_VALUE)))
                .as("a value became markup")
                .isLessThanOrEqualTo(brackets(input));
        unlessRefused(() -> assertThat(new IncludeReference(input).expand(variables))
                .as("a value is not escaped")
                .doesNotContain("<"));
    }

    private String parse(String input, int chunkBytes) {
        StringBuilder nodes = new StringBuilder();
        TemplateParser parser = new TemplateParser(1 << 20, node -> nodes.append(describe(node)));
        try {
            for (int at = 0; at < input.length(); at += chunkBytes) {
                parser.add(input.substring(at, Math.min(input.length(), at + chunkBytes))
                        .getBytes(ISO_8859_1));
            }
            parser.finish();
        } catch (EsiException e) {
            nodes.append(e.getMessage());
        }
        return nodes.append(parser.sawMarkup()).toString();
    }

    private String describe(TemplateNode node) {
        return switch (node) {
            case TemplateNode.Text text -> new String(text.bytes(), ISO_8859_1);
            case TemplateNode.Include include ->
                "[%s %s %s]"
                        .formatted(
                                include.src().text(),
                                include.alt() == null ? "" : include.alt().text(),
                                include.continueOnError());
            case TemplateNode.Try block -> "[" + describe(block.attempt()) + "|" + describe(block.except()) + "]";
            case TemplateNode.Choose choice ->
                choice.branches().stream()
                                .map(when -> when.test().isTrue(variables) + describe(when.content()))
                                .toList()
                        + describe(choice.otherwise());
            case TemplateNode.Vars _, TemplateNode.Warning _ -> node.toString();
        };
    }

    private String describe(List<TemplateNode> nodes) {
        return nodes.stream().map(this::describe).collect(Collectors.joining(","));
    }

    private static long brackets(String text) {
        return text.chars().filter(c -> c == '<').count();
    }

    private static void unlessRefused(Runnable check) {
        try {
            check.run();
        } catch (EsiException _) {
            // Refusing is a right answer.
        }
    }
}
