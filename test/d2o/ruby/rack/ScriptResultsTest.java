package d2o.ruby.rack;

import static d2o.testing.Protocol.HTTP1;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Curl;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.ServerProcess;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a script decides holds, and what it has begun is finished. */
class ScriptResultsTest {
    /** Answers with the head and the body that it got. */
    @AutoClose
    private static final MockBackend ECHO = MockBackend.start(connection -> {
        String head = connection.readHead();
        String echo = head + new String(connection.readBody(head), ISO_8859_1);
        connection.send("""
                HTTP/1.1 200 OK\r
                connection: close\r
                access-control-allow-origin: *\r
                content-type: text/x-backend\r
                set-cookie: backend=1\r
                vary: accept\r
                content-length: %d\r
                \r
                %s""".formatted(echo.length(), echo));
    });

    @AutoClose
    private static final ServerProcess SERVER =
            new ServerProcess("", """
            /eval:
              mruby.handler: '->(env) { [200, {}, [eval(env["rack.input"].read, TOPLEVEL_BINDING.dup).to_s]] }'
            /app:
              mruby.handler: &app "->(env) { $app.call(env) }"
              proxy.reverse.url: "%1$s"
            /down:
              mruby.handler: *app
              proxy.reverse.url: "http://127.0.0.1:%2$d/"
            /moved:
              mruby.handler: *app
              redirect: {url: /echo, status: 307, internal: YES}
            /echo: {proxy.reverse.url: "%1$s"}
            /brief:
              ruby.client-left-timeout: 0.1
              mruby.handler: *app
            /eager:
              ruby.client-left-timeout: 0
              mruby.handler: *app
            """.formatted(ECHO.url("/"), Programs.freePort())).whenReady();

    private static final String AWAIT_LEAVING = "$ledger = [:begun]; sleep 0.005 until H2O.client_left?";

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            env["HTTP_X_USER"] = "edge"           | x-user: admin      | x-user: edge
            env["HTTP_X_USER"] = "edge"           | X_User: admin      | x-user: edge
            env["HTTP_X_USER"] = "edge"           | connection: x-user | x-user: edge
            env["HTTP_X_USER"].replace("edge")    | x-user: admin      | x-user: edge
            env.delete("HTTP_X_USER")             | x-user: admin      |
            env.delete("HTTP_X_USER")             | x_user: admin      |
            env["HTTP_X_USER"] = nil              | x.user: admin      |
            env["HTTP_OTHER"] = "1"               | X-User: ann        | X-User: ann
            env["HTTP_OTHER"] = "1"               | x_user: ann        | x_user: ann
            """)
    void aHeaderThatAScriptEditsHoldsAfterA399(String edit, String sent, String received) {
        serve(edit + "; [399, {}, []]");
        assertThat(SERVER.get("/app", sent).body().lines().filter(line -> line.matches("(?i)x.user:.*")))
                .containsExactlyElementsOf(Stream.ofNullable(received).toList());
    }

    @Test
    void anEditCannotInjectAField() {
        serve("env['HTTP_X_USER'] = \"a\\0b\"; [399, {}, []]");
        assertThat(SERVER.get("/app").status()).isEqualTo(500);
    }

    @ParameterizedTest
    @ValueSource(ints = {5, 3_000_000})
    void everyCallThatPassesTheBodyOnGetsAllOfIt(int size) {
        serve("""
                calls = [H2O.next.request(env), H2O.next.request(env),
                         *Array.new(2) { http_request("%s", method: "POST", body: env["rack.input"]) }]
                sizes = calls.map { _1.join[2].join.count("#") }
                [200, {}, [(sizes << env["rack.input"].read.size).uniq.inspect]]""".formatted(ECHO.url("/")));
        assertThat(post("/app", "#".repeat(size)).body()).isEqualTo("[" + size + "]");
    }

    @Test
    void anInputOfTheScriptsOwnCanBePassedOnTwice() {
        serve("""
                require "stringio"
                env["rack.input"] = StringIO.new("abc")
                [200, {}, Array.new(2) { H2O.next.call(env)[2].join[-3..] }]""");
        assertThat(post("/app", "xyz").body()).isEqualTo("abcabc");
    }

    @Test
    void theHeadersOfA399ReachEveryResponseOnce() {
        serve("""
                [399, { "access-control-allow-origin" => "https://shop.test", "set-cookie" => "edge=1",
                        "vary" => "origin", "cache-control" => "max-age=600", "content-type" => "text/plain" }, []]""");
        for (String path : List.of("/app", "/moved")) {
            Reply reply = SERVER.get(path);
            assertThat(reply.headers("access-control-allow-origin")).containsExactly("https://shop.test");
            assertThat(reply.headers("content-type")).containsExactly("text/x-backend");
            assertThat(reply.headers("set-cookie")).containsExactlyInAnyOrder("edge=1", "backend=1");
            assertThat(reply.headers("vary")).containsExactlyInAnyOrder("origin", "accept");
        }
        Reply failed = SERVER.get("/down");
        assertThat(failed.status()).isEqualTo(502);
        assertThat(failed.headers("access-control-allow-origin")).containsExactly("https://shop.test");
        assertThat(failed.headers("cache-control")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"['café olé']", "['café', ' ol', 'é']", "'café olé'.chars"})
    void aStreamWhoseLengthCountsCharactersArrivesWhole(String chunks) {
        serve("[200, { 'content-length' => 'café olé'.size.to_s }, %s.each]".formatted(chunks));
        assertThat(SERVER.get("/app").body()).isEqualTo("café olé");
    }

    @Test
    void itBreaksOffIfThatLengthHasLeftAlready() {
        serve("""
                body = Enumerator.new { |out| ["café", " ol", "é"].each { out << _1; sleep 0.01 } }
                [200, { "content-length" => "café olé".size.to_s }, body]""");
        assertThat(Curl.get(HTTP1, url("/app")).exitCode()).isNotZero();
        SERVER.program().awaitOutput("use bytesize");
    }

    @Test
    void aTrueLengthIsKept() {
        serve("[200, { 'content-length' => 'café olé'.bytesize.to_s }, ['café', ' olé'].each]");
        Reply reply = SERVER.get("/app");
        assertThat(reply.header("content-length")).isEqualTo("10");
        assertThat(reply.body()).isEqualTo("café olé");
    }

    @Test
    void chunksAreBinary() {
        serve("""
                chunks = env["rack.input"].to_a + H2O.next.call(env.tap { _1["rack.input"].rewind })[2].to_enum.to_a
                [200, {}, [chunks.map(&:encoding).uniq.inspect]]""");
        assertThat(post("/app", "é\n".repeat(40_000) + "plain").body()).isEqualTo("[#<Encoding:BINARY (ASCII-8BIT)>]");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aHandlerGoesOnAfterItsClientHasLeft(boolean http2) {
        serve(AWAIT_LEAVING + """

                $ledger << http_request("%s").join[0] << H2O.next.call(env)[2].join[-6..] << env["rack.input"].read
                [200, {}, []]""".formatted(ECHO.url("/")));
        String protocol = http2 ? "--http2-prior-knowledge" : "--http1.1";
        try (var _ = Programs.start("curl", "--noproxy", "*", protocol, "-d", "credit", url("/app"))) {
            awaitLedger("[:begun]");
        }
        awaitLedger("[:begun, 200, \"credit\", \"credit\"]");
    }

    @ParameterizedTest
    @CsvSource({"/brief, Queue.new.pop", "/eager, sleep", "/app, H2O.cancel_if_client_leaves; sleep"})
    void itIsCancelledAfterALimitOrAtItsWish(String path, String wait) {
        serve("begin; $ledger = [:begun]; %s; ensure; $ledger << $!.class; end".formatted(wait));
        try (var client = RawConnection.to(SERVER.port())) {
            client.send(ServerProcess.head(path));
            awaitLedger("[:begun]");
            client.reset();
        }
        awaitLedger("[:begun, H2O::ClientLeft]");
        if (path.equals("/brief")) SERVER.program().awaitOutput("(ruby.client-left-timeout)");
    }

    private static void serve(String body) {
        post("/eval", "$ledger = nil; $app = lambda do |env|\n" + body + "\nend");
    }

    private static void awaitLedger(String expected) {
        Await.until(
                () -> expected + " in place of " + post("/eval", "$ledger").body()
                        + SERVER.program().output(),
                () -> post("/eval", "$ledger").body().equals(expected));
    }

    private static Reply post(String path, String body) {
        Reply reply = SERVER.post(path, body.getBytes(UTF_8));
        assertThat(reply.status()).as(SERVER.program()::output).isEqualTo(200);
        return reply;
    }

    private static String url(String path) {
        return "http://127.0.0.1:" + SERVER.port() + path;
    }
}
