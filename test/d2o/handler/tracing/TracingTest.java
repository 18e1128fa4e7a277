package d2o.handler.tracing;

import static d2o.testing.Protocol.HTTP1;
import static io.opentelemetry.proto.trace.v1.Span.SpanKind.SPAN_KIND_CLIENT;
import static io.opentelemetry.proto.trace.v1.Span.SpanKind.SPAN_KIND_SERVER;
import static io.opentelemetry.proto.trace.v1.Status.StatusCode.STATUS_CODE_ERROR;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.handler.tracing.OtlpReceiver.Received;
import d2o.http.UniqueIds;
import d2o.testing.Await;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class TracingTest {
    private static final String CALLER = "00f067aa0ba902b7";

    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final OtlpReceiver RECEIVER = new OtlpReceiver();

    @AutoClose
    private static final MockBackend BACKEND =
            MockBackend.answering("HTTP/1.1 200 OK\r\ncache-control: max-age=600\r\ncontent-length: 2\r\n\r\nok");

    private static final String PROXY = "/proxy: {proxy.reverse.url: \"%s\"}\n".formatted(BACKEND.url("/"));

    @AutoClose
    private static final TestServer SERVER = TestServer.withPaths(
            """
            tracing: {endpoint: "%s", service-name: edge, headers: {authorization: Bearer t}}
            access-log: {path: "%s", format: "%%{trace-id}x"}
            """.formatted(RECEIVER.http.url(""), FOLDER.resolve("access.log")),
            PROXY
                    + """
            /cached: {cache: ON, proxy.reverse.url: "BACKEND/"}
            /php:
              file.dir: "%s"
              file.custom-handler: {extension: .php, fastcgi.spawn: exec php-cgi}
            /dead: {proxy.reverse.url: "http://127.0.0.1:%d/"}
            /script:
              mruby.handler: |
                H2O.every(3600, immediately: true) { H2O.trace("refresh") { http_request("BACKEND/timer").join } }
                lambda do |env|
                  H2O.trace("outer") do |span|
                    span["items"] = 3
                    done = H2O::Channel.new
                    task { H2O.trace("in a task") { raise KeyError } rescue done.push(1) }
                    done.shift
                    http_request("BACKEND/call").join
                    H2O.next.call(env).last.join
                  end
                  [200, {}, [H2O.trace("value") { "42" }]]
                end
              redirect: /elsewhere
            /page:
              mruby.handler: |
                require "esi.rb"
                ESI.new(H2O.next, hosts: ["HOST"])
              mruby.handler: |
                page = '<esi:include src="/proxy/part"/><esi:include src="BACKEND/remote"/>'
                ->(env) { [200, { "content-type" => "text/html" }, [page]] }
            """.formatted(FOLDER.path(), Programs.freePort())
                            .replace("BACKEND", BACKEND.url(""))
                            .replace("HOST", "127.0.0.1:" + BACKEND.port()));

    private final String trace = UniqueIds.next();

    private Reply get(TestServer server, String path, String flags, String... more) {
        var arguments = new ArrayList<>(List.of("-H", "traceparent: 00-%s-%s-%s".formatted(trace, CALLER, flags)));
        arguments.addAll(List.of(more));
        return server.get(HTTP1, path, arguments.toArray(String[]::new));
    }

    /** Each span with its ancestors, such as {@code GET /proxy > GET}. */
    private static List<String> tree(List<Received> spans) {
        return spans.stream().map(span -> ancestry(span, spans)).toList();
    }

    private static String ancestry(Received span, List<Received> spans) {
        return spans.stream()
                        .filter(other -> other.id().equals(span.parent()))
                        .map(parent -> ancestry(parent, spans) + " > ")
                        .findFirst()
                        .orElse("")
                + span.span().getName();
    }

    @Test
    void continuesTheClientsTraceThroughTheProxy() {
        get(SERVER, "/proxy/a?token=secret", "01", "-H", "tracestate: vendor=1");
        List<Received> spans = RECEIVER.await(trace, 2);
        Received call = spans.getFirst();
        Received request = spans.getLast();
        assertThat(tree(spans)).containsExactly("GET /proxy > GET", "GET /proxy");
        assertThat(request.parent()).isEqualTo(CALLER);
        assertThat(request.service()).isEqualTo("edge");
        assertThat(request.span().getKind()).isEqualTo(SPAN_KIND_SERVER);
        assertThat(request.attributes())
                .containsEntry("url.path", "/proxy/a")
                .containsEntry("http.route", "/proxy")
                .containsEntry("http.response.status_code", "200");
        assertThat(call.span().getKind()).isEqualTo(SPAN_KIND_CLIENT);
        assertThat(call.attributes()).containsEntry("server.port", "" + BACKEND.port());
        assertThat(spans.toString()).doesNotContain("secret");
        assertThat(BACKEND.requests())
                .filteredOn(head -> head.contains(trace))
                .singleElement()
                .asString()
                .contains("traceparent: 00-%s-%s-01".formatted(trace, call.id()), "tracestate: vendor=1")
                .doesNotContain(CALLER);
        assertThat(RECEIVER.http.requests().getLast())
                .startsWith("POST /v1/traces ")
                .contains("Bearer t");
        Await.until(
                "the log", () -> Files.readString(FOLDER.resolve("access.log")).contains(trace));
    }

    @Test
    void aScriptsBlocksAreTheParentsOfWhatTheyStart() {
        assertThat(get(SERVER, "/script", "01").body()).isEqualTo("42");
        List<Received> spans = RECEIVER.await(trace, 6);
        assertThat(tree(spans))
                .containsExactly(
                        "GET /script > outer > in a task",
                        "GET /script > outer > GET",
                        "GET /script > outer > subrequest",
                        "GET /script > outer",
                        "GET /script > value",
                        "GET /script");
        assertThat(spans.getFirst().attributes()).containsEntry("error.type", "KeyError");
        assertThat(spans.get(3).attributes()).containsEntry("items", "3");

        Received timer = RECEIVER.all().stream()
                .filter(span -> span.span().getName().equals("refresh"))
                .findFirst()
                .orElseThrow();
        assertThat(tree(RECEIVER.of(timer.trace()))).containsExactly("refresh > GET", "refresh");
    }

    @Test
    void eachIncludeHasASpan() {
        assertThat(get(SERVER, "/page", "01").body()).isEqualTo("okok");
        Await.until("the page's span", () -> tree(RECEIVER.of(trace)).contains("GET /page"));
        List<Received> spans = RECEIVER.of(trace);
        assertThat(spans.stream()
                        .map(span ->
                                span.span().getName() + " " + span.attributes().get("url.path")))
                .contains("subrequest /proxy/part", "GET /part", "GET /remote");
        assertThat(tree(spans)).allMatch(each -> each.startsWith("GET /page"));
    }

    @Test
    void aFastCgiApplicationIsToldItsParent() {
        FOLDER.write("a.php", "<?php echo $_SERVER['HTTP_TRACEPARENT'];");
        String told = get(SERVER, "/php/a.php", "01").body();
        assertThat(told)
                .isEqualTo("00-%s-%s-01"
                        .formatted(trace, RECEIVER.await(trace, 2).getFirst().id()));
    }

    @Test
    void aHitMakesNoCallAndAFailureIsAnError() {
        SERVER.get(HTTP1, "/cached/a");
        get(SERVER, "/cached/a", "01");
        get(SERVER, "/dead", "01");
        List<Received> spans = RECEIVER.await(trace, 3);
        assertThat(tree(spans)).containsExactly("GET /cached", "GET /dead > GET", "GET /dead");
        assertThat(spans.subList(1, 3)).allMatch(span -> span.span().getStatus().getCode() == STATUS_CODE_ERROR);
    }

    @Test
    void aMalformedParentStartsANewTrace() {
        get(SERVER, "/proxy/malformed", "zz", "-H", "tracestate: vendor=1");
        assertThat(BACKEND.requests())
                .filteredOn(head -> head.contains("/malformed"))
                .singleElement()
                .asString()
                .containsPattern("traceparent: 00-\\w{32}-\\w{16}-0[13]")
                .doesNotContain(trace, "tracestate");
    }

    @Test
    void onlyATrustedProxyOverridesTheRatioAndAStopSendsWhatIsLeft() {
        String global = "trusted-proxies: [127.0.0.2]\ntracing: {endpoint: \"%s\", sample-ratio: 0}";
        try (var receiver = new OtlpReceiver()) {
            try (var server = TestServer.withPaths(global.formatted(receiver.http.url("")), PROXY)) {
                get(server, "/proxy/stranger", "01");
                assertThat(BACKEND.requests().getLast()).containsPattern("traceparent: 00-" + trace + "-\\w{16}-00");
                get(server, "/proxy/trusted", "01", "--interface", "127.0.0.2");
            }
            assertThat(receiver.all().stream().map(span -> span.attributes().get("url.path")))
                    .containsExactly("/trusted", "/proxy/trusted");
        }
    }

    @Test
    void aReceiverThatRefusesIsLoggedAndHarmsNoRequest() {
        try (var receiver = new OtlpReceiver();
                var server = TestServer.withPaths("tracing: " + receiver.http.url("/"), PROXY)) {
            receiver.status = 401;
            assertThat(server.get(HTTP1, "/proxy").status()).isEqualTo(200);
            server.awaitLog("cannot send spans to " + receiver.http.url("/v1/traces") + ": status 401");
            receiver.status = 200;
            server.get(HTTP1, "/proxy");
            server.awaitLog("takes spans again");
        }
    }

    @Test
    void explainsAWrongValue() {
        assertThatThrownBy(() -> TestServer.withPaths("tracing: ON", PROXY)).hasMessageContaining("OTLP/HTTP receiver");
        assertThatThrownBy(() -> TestServer.withPaths("tracing: {endpoint: \"http://a\", sample-ratio: 10}", PROXY))
                .hasMessageContaining("from 0 to 1");
    }
}
