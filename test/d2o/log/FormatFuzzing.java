package d2o.log;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.core.MemoryServer;
import d2o.http.Authority;
import d2o.http.Response;
import d2o.testing.FuzzTarget;
import java.util.List;

/** A format is refused when the config is read, or else writes lines to which a client can add no control character. */
public final class FormatFuzzing implements FuzzTarget {
    private final Exchange exchange;

    public FormatFuzzing() {
        Scope global = new Scope(List.of());
        global.host(new Authority("a.test", -1)).path("/").addHandler(each -> {
            each.logError("a\u001bb");
            each.respond(Response.text(200, "hi"));
        });
        try (var server = new MemoryServer(global)) {
            exchange = server.get("/a%1b?\u001b").exchange();
        }
    }

    @Override
    public List<String> seeds() {
        return List.of(
                LogFormat.DEFAULT,
                "{\"a\": \"%U%q\", \"b\": \"%{error}x\", \"c\": \"%<s %>s\", \"d\": %{duration}x} %%",
                "%{%Y-%m-%d %H:%M:%S %z %%}t %{msec_frac}t %{sec}t %{remote}p %{a}e %{content-type}o %{b}C",
                "%A %H %m %p %V %v %D %T %B %{ssl.cipher}x %{");
    }

    @Override
    public void check(String input) {
        for (LogEscaping escaping : LogEscaping.values()) {
            LogFormat format;
            try {
                format = new LogFormat(input, escaping);
            } catch (IllegalArgumentException refusal) {
                assertThat(refusal).hasMessageContaining("%");
                continue;
            }
            LineBuffer bytes = new LineBuffer();
            format.addLine(exchange, bytes);
            String line = new String(bytes.toArray(), ISO_8859_1);
            assertThat(line).endsWith("\n");
            if (!input.contains("\u001b")) assertThat(line).doesNotContain("\u001b");
        }
    }
}
