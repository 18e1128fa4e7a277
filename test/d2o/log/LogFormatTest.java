package d2o.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.Scope;
import d2o.core.Handler;
import d2o.core.MemoryServer;
import d2o.core.Timeline.Step;
import d2o.core.attachment.UpstreamDetails;
import d2o.core.response.InternalRedirects;
import d2o.http.Authority;
import d2o.http.Response;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LogFormatTest {
    @Test
    void joinsCookiesButNoOtherHeader() {
        Handler handler = exchange -> exchange.respond(Response.empty(200)
                .header("set-cookie", "a=1")
                .header("vary", "x")
                .header("Set-Cookie", "b=2")
                .header("vary", "y"));
        assertThat(line("%{Set-Cookie}o|%{vary}o|%h|%{remote}p", handler)).isEqualTo("a=1, b=2|x|-|-\n");
    }

    @Test
    void showsTheOriginalRequestAndItsErrorsAfterAnInternalRedirect() {
        Handler handler = exchange -> {
            exchange.logError("in \"" + exchange.request().target() + "\"\n");
            if (exchange.routing().isDelegated()) exchange.next();
            else InternalRedirects.follow(exchange, "/b", 302);
        };
        assertThat(line("%r %s %V %{error}x", handler))
                .isEqualTo("GET /a HTTP/1.1 404 a.test in \\x22/a\\x22\\x0a; in \\x22/b\\x22\\x0a\n");
    }

    @Test
    void showsWhatIsKnownOfTheBackend() {
        Handler handler = exchange -> {
            exchange.timeline().mark(Step.UPSTREAM_REQUEST_END, 1000);
            exchange.timeline().mark(Step.UPSTREAM_RESPONSE_BEGIN, 2_000_043_999L);
            exchange.attach(new UpstreamDetails(Map.of("proxy.request-bytes", "12")::get));
            exchange.next();
        };
        assertThat(line("%{proxy.process-time}x %{proxy.request-bytes}x %{proxy.total-time}x", handler))
                .isEqualTo("2.000042 12 -\n");
    }

    private static String line(String format, Handler handler) {
        Scope global = new Scope(List.of());
        global.host(new Authority("a.test", -1)).path("/").addHandler(handler);
        try (var server = new MemoryServer(global)) {
            LineBuffer line = new LineBuffer();
            new LogFormat(format, LogEscaping.APACHE).addLine(server.get("/a").exchange(), line);
            return new String(line.toArray(), UTF_8);
        }
    }
}
