package d2o.ruby.runtime;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class RackAppTest {
    private static final String RACKUP = """
            def text(*parts) = [200, { "content-type" => "text/plain" }, parts.map(&:to_s)]
            def depth(left) = left.zero? ? 0 : 1 + depth(left - 1)
            class Guarded; private def secret = 1; end
            count = Thread::Queue.new

            map "/lint" do
              use Rack::Lint
              run(lambda do |env|
                input = env["rack.input"]
                body = input.read
                input.rewind
                facts = env.values_at("SERVER_NAME", "SERVER_PORT", "SCRIPT_NAME", "PATH_INFO", "rack.multithread")
                encodings = [env["HTTP_X_NAME"], body, input.gets].compact.map(&:encoding).uniq
                [200, {}, [[*facts, *encodings, body.bytesize].join(" ")]]
              end)
            end
            {
              count: ->(_) { text(count.push(1).size) },
              spin: ->(_) { $spinning = true; nil until $released; text("released") },
              spinning: ->(_) { text($spinning) },
              release: ->(_) { text($released = true) },
              endless: ->(_) { loop {} },
              deep: ->(_) { text(depth(3000)) },
              private: ->(_) { text(Guarded.new.respond_to?(:secret)) },
              setting: ->(_) { text(ENV["RACK_ENV"], " ", __dir__) },
              status: ->(_) { ["201", { "set-cookie" => ["a=1", "b=2"] }, []] },
              decline: ->(_) { [399, {}, []] },
              raise: ->(_) { raise "a secret" },
              fibers: ->(_) { text(Array.new(20) { Fiber.new(storage: { a: 1 }) { Fiber[:a] }.resume }.sum) },
              chunked: Rack::Chunked.new(->(_) { text("a", "", "0\\r\\n" * 9, "é") }),
              unframed: ->(_) { [200, { "Transfer-Encoding" => "chunked" }, ["1\\r", "\\na\\r\\n"]] },
              stream: ->(_) { [200, {}, ->(io) { Thread.new { io << "a"; io.write(io.read); io.close } }] }
            }.each { |name, app| map("/#{name}") { run app } }
            """;

    private static Scratch folder;
    private static Path rackup;
    private static TestServer server;

    @BeforeAll
    static void start() {
        folder = Scratch.create();
        rackup = folder.write("config.ru", RACKUP);
        server = TestServer.withPaths("num-threads: 2", """
                /app:
                  ruby.timeout: 60
                  rack.app: %s
                  redirect: /next/
                /impatient:
                  ruby.timeout: 0.3
                  rack.app: %<s
                /static: {redirect: /elsewhere}
                """.formatted(rackup));
    }

    @AfterAll
    static void stop() {
        server.close();
        folder.close();
    }

    private static Reply get(String below) {
        return server.get(HTTP1, "/app" + below);
    }

    @EveryProtocol
    void passesLintWithBinaryStringsAndTheRequestedServer(Protocol protocol) {
        Reply reply = server.get(
                protocol, "/app/lint/a%20b", "-H", "host: example.test:81", "-H", "x-name: Zoë", "--data-raw", "é\né");
        assertThat(reply.body()).as(server::errorLog).isEqualTo("example.test 81 /app/lint /a%20b true ASCII-8BIT 5");
    }

    @EveryProtocol
    void passesLintWithoutAPortOrALength(Protocol protocol) {
        Reply reply =
                server.get(protocol, "/app/lint", "-H", "host: [::1]", "-H", "transfer-encoding: chunked", "-d", "abc");
        assertThat(reply.body())
                .isEqualTo("[::1] %d /app/lint  true ASCII-8BIT 3".formatted(protocol.isTls() ? 443 : 80));
    }

    @Test
    void allLoopsShareOneApp() {
        assertThat(IntStream.range(0, 6).mapToObj(_ -> get("/count").body()))
                .containsExactly("1", "2", "3", "4", "5", "6");
    }

    @Test
    void aComputationHoldsNoLoop() {
        var spinning = server.getAsync(HTTP1, "/app/spin");
        Await.until("the spin", () -> get("/spinning").body().equals("true"));
        for (int i = 0; i < 4; i++)
            assertThat(server.get(HTTP1, "/static").status()).isEqualTo(302);
        get("/release");
        assertThat(spinning.join().body()).isEqualTo("released");
    }

    @Test
    void answersEveryRequestWhileFibersQueueForACore() {
        String url = server.url(HTTP1, "/app/stream");
        String summary = Programs.run("h2load", "-n400", "-c2", "-m100", "-d", rackup.toString(), url)
                .orFail();
        assertThat(summary).contains("400 succeeded", "400 2xx");
    }

    @Test
    void anEndlessComputationIsStopped() {
        assertThat(server.get(HTTP1, "/impatient/endless").status()).isEqualTo(503);
        server.awaitLog("(ruby.timeout)");
    }

    @Test
    void hasRoomForAFrameworksDeepCalls() {
        assertThat(get("/deep").body()).isEqualTo("3000");
    }

    @Test
    void privateMethodsStayPrivate() {
        assertThat(get("/private").body()).isEqualTo("false");
    }

    @Test
    void runsInProductionFromAnAbsolutePath() {
        assertThat(get("/setting").body()).isEqualTo("production " + folder.path());
    }

    @Test
    void takesATextualStatusAndArraysOfValues() {
        Reply reply = get("/status");
        assertThat(reply.status()).isEqualTo(201);
        assertThat(reply.headers("set-cookie")).containsExactly("a=1", "b=2");
    }

    @Test
    void manyRequestsMayMakeFibersAtOnce() {
        assertThat(get("/fibers").body()).isEqualTo("20");
        assertThat(Programs.run("h2load", "-n100", "-m100", server.url(HTTP1, "/app/fibers"))
                        .orFail())
                .contains("100 2xx");
    }

    @Test
    void takesTheContentOutOfABodyThatRack2HasChunked() {
        assertThat(get("/chunked").body()).isEqualTo("a" + "0\r\n".repeat(9) + "é");
        assertThat(get("/unframed").exitCode()).isNotZero();
        server.awaitLog("says that it is chunked, but has no last chunk");
    }

    @Test
    void canDecline() {
        assertThat(get("/decline").header("location")).isEqualTo("/next/decline");
    }

    @Test
    void anExceptionGoesToTheLogAlone() {
        Reply reply = get("/raise");
        assertThat(reply.status()).isEqualTo(500);
        assertThat(reply.body()).doesNotContain("secret");
        assertThat(server.errorLog()).contains(rackup + ":28:", "a secret (RuntimeError)");
    }

    @Test
    void aBodyWithCallMayFinishOnAnotherThread() {
        try (var client = RawConnection.to(server.port())) {
            client.send("POST /app/stream HTTP/1.1\r\nhost: a\r\ncontent-length: 2\r\n\r\n");
            assertThat(client.readHeadReply().status()).isEqualTo(200);
            client.send("bc");
            assertThat(client.readChunkedBody()).asString().isEqualTo("abc");
        }
    }
}
