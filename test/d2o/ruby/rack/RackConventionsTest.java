package d2o.ruby.rack;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Chromium;
import d2o.testing.EveryProtocol;
import d2o.testing.Example;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Rack's middleware and bodies, and server-sent events, in {@code mruby.handler}. */
class RackConventionsTest {
    @AutoClose
    private static Sandbox sandbox;

    @BeforeAll
    static void start() {
        sandbox = new Sandbox("", """
                /middleware:
                  mruby.handler: |
                    require "rack"
                    Rack::Builder.app { use Rack::Lint; use Rack::Deflater; run H2O.next }
                  mruby.handler: '->(env) { [200, { "content-type" => "text/plain" }, [env["rack.input"].read * 3]] }'
                """);
    }

    @EveryProtocol
    void middlewareWrapsTheNextHandler(Protocol protocol) {
        Reply reply = sandbox.server().get(protocol, "/middleware", "--compressed", "-d", "abc");
        assertThat(reply.body()).as(sandbox::log).isEqualTo("abcabcabc");
        assertThat(reply.header("content-encoding")).isEqualTo("gzip");
    }

    @Test
    void theMiddlewareExampleAnswersAConditionalRequest() {
        try (TestServer server = Example.start("rack-middleware")) {
            Reply reply = server.get(HTTP1, "/?name=you");
            assertThat(reply.body()).isEqualTo("Hello, you!\n");
            String condition = "if-none-match: " + reply.header("etag");
            assertThat(server.get(HTTP1, "/?name=you", "-H", condition).status())
                    .isEqualTo(304);
        }
    }

    @EveryProtocol
    void aBodyWithCallReadsOnAndEndsWhenItCloses(Protocol protocol) {
        sandbox.serve("""
                $go = H2O::Channel.new
                lambda do |env|
                  first = env["rack.input"].read(1)
                  [200, {}, ->(io) { io.write(io.read, first); io.close; $go.shift; $late = (io.write("x") rescue $!) }]
                end""");
        assertThat(sandbox.get(protocol, "", "-d", "abc").body()).isEqualTo("bca");
        sandbox.eval("$late = nil; $go << true");
        sandbox.await("$late.is_a?(IOError)");
        assertThat(sandbox.log()).isEmpty();
    }

    @EveryProtocol
    void aBodyWithCallThatRaisesDoesNotLookWhole(Protocol protocol) {
        sandbox.serve("->(_) { [200, {}, ->(io) { io << 'a'; sleep 0.01; raise 'broken' }] }");
        assertThat(sandbox.get(protocol, "").exitCode()).isNotZero();
    }

    @Test
    void aStreamThatIsLeftOpenIsReleasedWhenTheClientLeaves() {
        sandbox.serve("->(_) { [200, {}, ->(io) { io << 'a' }] }");
        try (var client = sandbox.open()) {
            assertThat(client.readHeadReply().status()).isEqualTo(200);
        }
        sandbox.awaitIdle();
        assertThat(sandbox.log()).isEmpty();
    }

    @EveryProtocol
    void aBodyWithToPathIsSentWithoutRubyAndClosed(Protocol protocol) {
        try (var folder = Scratch.create()) {
            String content = "0123456789".repeat(50_000);
            Path file = folder.write("file", content);
            sandbox.serve("->(_) { $file = File.open('%s'); def $file.each = raise; [200, {}, $file] }", file);
            Reply reply = sandbox.get(protocol, "");
            assertThat(reply.header("content-length")).isEqualTo("500000");
            assertThat(reply.body()).isEqualTo(content);
            sandbox.await("$file.closed?");
        }
    }

    @Test
    void aBodyWhoseFileHasGoneIsEnumerated() {
        try (var folder = Scratch.create()) {
            Path file = folder.write("file", "still here");
            sandbox.serve("->(_) { [200, {}, File.open('%s').tap { File.unlink(_1.path) }] }", file);
            assertThat(sandbox.get().body()).isEqualTo("still here");
        }
    }

    @Test
    void theEventsExampleTicksInChromiumAndResumes() {
        try (var folder = Scratch.create()) {
            Path page = folder.write("test.html", """
                    <iframe src="/"></iframe>
                    <script>
                      setInterval(() => {
                        const text = frames[0].document.getElementById("latest")?.textContent;
                        if (/^tick ([2-9]|\\d\\d)/.test(text)) console.log("result: ticking");
                      }, 20);
                    </script>
                    """);
            Example example = Example.named("events")
                    .replacing("paths:\n", "paths:\n      /test: {file.file: %s}\n".formatted(page))
                    .replacing("sleep 1", "sleep 0.1");
            try (TestServer server = example.start();
                    var client = RawConnection.to(server.port())) {
                assertThat(Chromium.result(server.url(HTTP1, "/test"))).isEqualTo("ticking");
                client.send("GET /ticks HTTP/1.0\r\nlast-event-id: 41\r\n\r\n");
                client.readHead();
                assertThat(client.readHead()).isEqualTo("event: tick\nid: 42\ndata: tick 42\n\n");
            }
        }
    }
}
