package d2o.ruby.rack;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResponseTest {
    @AutoClose
    static final Sandbox ruby = new Sandbox("send-informational: all", "");

    private static final String COUNTED_BODY = """
            $closes = 0
            body = Object.new
            def body.each = ["a", "", "b"].each { yield _1 }
            def body.close = $closes += 1
            """;

    @EveryProtocol
    void anArrayGoesOutInOnePiece(Protocol protocol) {
        ruby.serve("->(env) { [201, [[:'X-A', 1], ['Connection', 'x']], ['é', 2, nil]] }");
        Reply reply = ruby.get(protocol, "");
        assertThat(reply.status()).isEqualTo(201);
        assertThat(reply.header("x-a")).isEqualTo("1");
        assertThat(reply.header("content-length")).isEqualTo("3");
        assertThat(reply.header("content-type")).isNull();
        assertThat(reply.header("connection")).isNotEqualTo("x");
        assertThat(reply.body()).isEqualTo("é2");
    }

    @ParameterizedTest
    @CsvSource({
        "2, %w[hello], he",
        "9, %w[hello], hello",
        "%(hé).size, %w[hé], hé",
        "2, %w[h el lo].each, he",
        "0, nil, ''"
    })
    void aDeclaredLengthCutsButNeverLies(String length, String body, String expected) {
        ruby.serve("->(env) { [200, { 'content-length' => (%s) }, %s] }", length, body);
        Reply reply = ruby.get();
        assertThat(reply.body()).isEqualTo(expected);
        assertThat(reply.exitCode()).isZero();
    }

    @EveryProtocol
    void aStreamShorterThanDeclaredIsNotPassedOffAsWhole(Protocol protocol) {
        ruby.serve("->(env) { [200, { 'content-length' => 9 }, ['abc'].each] }");
        assertThat(ruby.get(protocol, "").exitCode()).isNotZero();
    }

    @Test
    void headCarriesNoBodyAndTheBodyIsClosedOnceEachTime() {
        ruby.serve(COUNTED_BODY + "->(env) { [200, {}, body] }");
        try (RawConnection client = RawConnection.to(ruby.server().port())) {
            client.send("HEAD /app HTTP/1.1\r\nhost: a\r\n\r\nGET /app HTTP/1.1\r\nhost: a\r\n\r\n");
            assertThat(client.readHeadReply().status()).isEqualTo(200);
            assertThat(client.readReply().body()).isEqualTo("ab");
        }
        for (Protocol protocol : Protocol.values()) {
            Reply head = ruby.get(protocol, "", "-I");
            assertThat(List.of(head.status(), head.exitCode())).containsExactly(200, 0);
            assertThat(ruby.get(protocol, "").body()).isEqualTo("ab");
        }
        assertThat(ruby.eval("$closes")).isEqualTo("" + 2 * (1 + Protocol.values().length));
    }

    @EveryProtocol
    void statusesWithoutContentSendNone(Protocol protocol) {
        ruby.serve("->(env) { [env['QUERY_STRING'].to_i, {}, ['content']] }");
        for (int status : List.of(204, 304)) {
            Reply reply = ruby.get(protocol, "?" + status);
            assertThat(reply.status()).isEqualTo(status);
            assertThat(reply.body()).isEmpty();
            assertThat(reply.header("content-length")).isNull();
            assertThat(reply.header("transfer-encoding")).isNull();
        }
    }

    @EveryProtocol
    void cookiesStaySeparate(Protocol protocol) {
        String first = "a=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT";
        try (var backend =
                MockBackend.answering("HTTP/1.1 204 OK\r\nSet-Cookie: " + first + "\r\nSet-Cookie: b=2\r\n\r\n")) {
            ruby.serve("""
                    cookies = ["%s", "b=2"]
                    lambda do |env|
                      next http_request("%s").join if env["QUERY_STRING"] == "proxy"
                      [200, { "set-cookie" => env["QUERY_STRING"] == "array" ? cookies : cookies.join("\\n") }, []]
                    end""", first, backend.url("/"));
            for (String way : List.of("array", "string", "proxy")) {
                assertThat(ruby.get(protocol, "?" + way).headers("set-cookie")).containsExactly(first, "b=2");
            }
        }
    }

    @EveryProtocol
    void aLineBreakOnlyRepeatsTheField(Protocol protocol) {
        ruby.serve("""
                lambda do |env|
                  value = "a\\r\\nx-injected: 1\\r\\n\\r\\n<html>"
                  env["rack.early_hints"].call("x-hint" => value)
                  [200, { "x-echo" => value }, ["body"]]
                end""");
        Reply reply = ruby.get(protocol, "");
        assertThat(reply.headers("x-echo")).containsExactly("a", "x-injected: 1", "<html>");
        assertThat(reply.header("x-injected")).isNull();
        assertThat(reply.body()).isEqualTo("body");
        assertThat(reply.informational()).hasSize(1).allSatisfy(hint -> {
            assertThat(hint.status()).isEqualTo(103);
            assertThat(hint.headers("x-hint")).hasSize(3);
            assertThat(hint.header("x-injected")).isNull();
        });
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            raise "no good"                     | /app: test.rb:1:in 'block in ': no good (RuntimeError)
            nil                                 | must return [status, headers, body], got nil
            [200]                               | got an Array of 1
            ["200", {}, []]                     | the status must be an Integer from 200 to 999, got "200"
            [200, nil, []]                      | headers must be a Hash, got nil
            [200, { "a b" => 1 }, []]           | invalid header name "a b"
            [200, { "a" => "x\\ry" }, []]       | the header a holds a control character
            [200, {}, "text"]                   | the body must respond to each, got String; put it in an Array
            [200, { "content-length" => -1 }, []] | invalid content-length -1
            exit                                | SystemExit
            throw :nowhere                      | UncaughtThrowError
            Thread.current.kill                 | killed
            java.lang.Integer.parse_int("x")    | NumberFormatException
            def deep() = deep; deep             | stack level too deep
            """)
    void nonsenseGivesA500AndOneLogEntry(String code, String logged) {
        ruby.serve("->(env) { %s }", code);
        Reply reply = ruby.get();
        assertThat(reply.status()).isEqualTo(500);
        assertThat(reply.body()).isEqualTo("Internal Server Error");
        assertThat(ruby.log()).contains(logged).containsOnlyOnce("in request");
        assertThat(ruby.eval("1 + 1")).isEqualTo("2");
    }

    @EveryProtocol
    void anErrorInMidBodyBreaksTheResponse(Protocol protocol) {
        ruby.serve("->(env) { [200, {}, Enumerator.new { |out| out << 'a'; sleep 0.01; raise 'midway' }] }");
        assertThat(ruby.get(protocol, "").exitCode()).isNotZero();
        assertThat(ruby.log()).containsOnlyOnce("midway (RuntimeError)");
    }

    @Test
    void chunksLeaveAsTheyAreYielded() {
        ruby.serve("$go = H2O::Channel.new; ->(env) { [200, {}, Enumerator.new { |out| out << 'a' << $go.shift }] }");
        try (RawConnection client = ruby.open()) {
            client.readHead();
            assertThat(client.readBytes(6)).asString().isEqualTo("1\r\na\r\n");
            ruby.eval("$go.push('b')");
            assertThat(client.readChunkedBody()).asString().isEqualTo("b");
        }
    }

    @Test
    void yieldingWaitsWhileTheClientLags() {
        ruby.serve(
                "$sent = 0; ->(env) { [200, {}, Enumerator.new { |out| 2000.times { out << 'x' * 65_536; $sent += 1 } }] }");
        try (RawConnection client = ruby.open()) {
            client.readHead();
            ruby.await("before = $sent; sleep 0.05; $sent == before");
            assertThat(Integer.parseInt(ruby.eval("$sent"))).isLessThan(1000);
            assertThat(client.readChunkedBody()).hasSize(2000 * 65_536);
        }
    }

    @Test
    void aMissingBodyIsAnEmptyOne() {
        ruby.serve("->(env) { [env['QUERY_STRING'].to_i, { 'x-kept' => '1' }] }");
        assertThat(ruby.getAsync("?204").join().status()).isEqualTo(204);
        assertThat(ruby.getAsync("?200").join().header("content-length")).isEqualTo("0");
        Reply passedOn = ruby.getAsync("?399").join();
        assertThat(passedOn.header("x-kept")).isEqualTo("1");
        assertThat(passedOn.header("x-second")).isEqualTo("yes");
    }

    @EveryProtocol
    void decliningPassesHeadersAndVariablesOn(Protocol protocol) {
        ruby.serve(
                "->(env) { env['LOST'] = '1'; [399, { 'x-kept' => '1', 'X-Fallthru-Set-Remote-User' => 'ann' }, ['no']] }");
        Reply reply = ruby.get(protocol, "");
        assertThat(reply.header("x-kept")).isEqualTo("1");
        assertThat(reply.header("x-second")).isEqualTo("yes");
        assertThat(reply.header("x-fallthru-set-remote-user")).isNull();
        assertThat(reply.body()).contains("REMOTE_USER=ann").doesNotContain("LOST");
    }
}
