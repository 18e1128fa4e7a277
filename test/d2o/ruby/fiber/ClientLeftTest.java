package d2o.ruby.fiber;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Await;
import d2o.testing.Curl;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClientLeftTest {
    @AutoClose
    static final Sandbox ruby = new Sandbox("ruby.client-left-timeout: 0", "");

    @EveryProtocol
    void aPendingCallIsCancelledAndEnsureRunsOnce(Protocol protocol) throws Exception {
        CountDownLatch upstreamClosed = new CountDownLatch(1);
        try (var backend = MockBackend.silent(upstreamClosed)) {
            ruby.serve("""
                    $seen = []
                    lambda do |env|
                      http_request("%s").join
                    ensure
                      sleep 0.001
                      $seen << [$!.class, H2O.client_left?]
                    end""", backend.url("/"));
            try (var _ = Curl.call(protocol, ruby.server().url(protocol, "/app"))) {
                Await.until("the upstream request", () -> !backend.requests().isEmpty());
            }
            upstreamClosed.await();
            ruby.awaitIdle();
            assertThat(ruby.eval("$seen")).isEqualTo("[[H2O::ClientLeft, true]]");
            assertThat(ruby.log()).isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            HTTP1,     sleep
            HTTP1_TLS, sleep
            H2C,       sleep
            H2,        sleep
            H3,        sleep
            HTTP1,     H2O::Channel.new.shift
            HTTP1,     Queue.new.pop
            HTTP1,     loop { yield "x"; sleep 0.001 }
            """)
    void aQuietStreamIsUnwoundAndClosedOnce(Protocol protocol, String wait) {
        ruby.serve("""
                $seen = []
                $begun = false
                body = Object.new
                def body.each
                  yield "a"
                  $begun = true
                  %s
                ensure
                  $seen << $!.message
                end
                def body.close = $seen << "closed"
                ->(env) { [200, {}, body] }""", wait);
        try (var _ = Curl.call(protocol, ruby.server().url(protocol, "/app"))) {
            ruby.await("$begun");
        }
        ruby.awaitIdle();
        assertThat(ruby.eval("$seen")).isEqualTo("[\"downstream HTTP closed\", \"closed\"]");
        assertThat(ruby.log()).isEmpty();
    }

    @Test
    void aBodyReturnedTooLateIsStillClosed() {
        ruby.serve("""
                $go = Queue.new
                $closes = 0
                body = %%w[a b].each
                def body.close = $closes += 1
                ->(env) { $go.pop; [200, {}, body] }""");
        try (RawConnection client = ruby.open()) {
            ruby.await("$go.num_waiting == 1");
            client.reset();
        }
        ruby.eval("sleep 0.05; $go.push(1)");
        ruby.awaitIdle();
        assertThat(ruby.eval("$closes")).isEqualTo("1");
    }

    @Test
    void anAbortedUploadRaisesInRead() {
        ruby.serve(
                "$seen = nil; ->(env) { $seen = :reading; env['rack.input'].read rescue $seen = $!.class; [200, {}, []] }");
        try (RawConnection client = RawConnection.to(ruby.server().port())) {
            client.send("POST /app HTTP/1.1\r\nhost: a\r\ncontent-length: 10\r\n\r\nhalf");
            ruby.await("$seen == :reading");
            client.reset();
        }
        ruby.await("$seen == H2O::ClientLeft");
    }

    @Test
    void aTaskThatWaitsForItsRequestsCallEndsQuietly() {
        try (var backend = MockBackend.start(connection -> {
            connection.readHead();
            connection.awaitClose();
        })) {
            ruby.serve("""
                    lambda do |env|
                      call = http_request("%s")
                      first = H2O::Channel.new
                      task { first.push(call.join) }
                      first.shift
                    end""", backend.url("/"));
            try (RawConnection client = ruby.open()) {
                Await.until("the call", () -> backend.requests().size() == 1);
                client.reset();
            }
            ruby.awaitIdle();
            ruby.eval("task { raise 'logged later' }");
            ruby.server().awaitLog("logged later");
            assertThat(ruby.log()).doesNotContain("downstream HTTP closed");
        }
    }
}
