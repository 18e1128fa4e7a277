package d2o.ruby.stock;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Certificates;
import d2o.testing.Example;
import d2o.testing.Programs;
import d2o.testing.Reply;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(SharedServer.class)
record ClientLibraryTest(Sandbox ruby) {
    private static final String SERVE_FROM_GATE = "$gate = Queue.new; ->(_) { $asked = true; [200, {}, [$gate.pop]] }";

    /** The origin is a handler on the very loop that waits for it. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void netHttpParks(boolean tls) {
        ruby.serve("require 'net/http'; $asked = false; " + SERVE_FROM_GATE);
        WaitingRequest fetching = WaitingRequest.in(ruby, """
                Net::HTTP.start("localhost", %d, nil, use_ssl: %s, ca_file: "%s") { _1.get("/app").body }
                """.formatted(
                        tls ? ruby.server().tlsPort() : ruby.server().port(),
                        tls,
                        Certificates.localhost().ca()));
        ruby.await("$asked");
        assertThat(fetching.endedBy("$gate << 'hi'")).isEqualTo("hi");
    }

    @Test
    void anSslSocketParksAndIsNotSharedByAccident() {
        ruby.serve("require 'openssl'; $asked = false; " + SERVE_FROM_GATE);
        ruby.eval(
                "$tls = OpenSSL::SSL::SSLSocket.new(TCPSocket.new('127.0.0.1', %d)).tap(&:connect)",
                ruby.server().tlsPort());
        String query = "$tls.write(\"GET /app HTTP/1.1\\r\\nhost: a\\r\\n\\r\\n\"); $tls.gets(\"hi\")";
        WaitingRequest first = WaitingRequest.in(ruby, query);
        ruby.await("$asked");
        assertThat(ruby.eval("failure { %s }", query)).startsWith("H2O::SharedSocketError");
        assertThat(first.endedBy("$gate << 'hi'")).startsWith("HTTP/1.1 200").endsWith("hi");
        assertThat(ruby.eval("$gate << 'hi'; " + query)).startsWith("HTTP/1.1 200");
        ruby.eval("$tls.to_io.close");
    }

    @Test
    void redisRbParksAndOneClientCanBeShared() {
        int port = Programs.freePort();
        try (var _ = redis(port)) {
            ruby.eval("require 'redis'; $redis, $other = Array.new(2) { Redis.new(port: %d).tap(&:ping) }", port);
            WaitingRequest popping = WaitingRequest.in(ruby, "$redis.blpop('list').last");
            WaitingRequest behind = WaitingRequest.in(ruby, "$redis.incr('count')");
            assertThat(popping.endedBy("$other.rpush('list', 'hi')")).isEqualTo("hi");
            assertThat(behind.value()).isEqualTo("1");
        }
    }

    @Test
    void jdbcParks() throws Exception {
        try (var postgres = new Postgres()) {
            ruby.eval("""
                    $one, $two = Array.new(2) { Java::OrgPostgresql::Driver.new.connect("%s", java.util.Properties.new) }
                    def sql(db, text) = db.create_statement.execute_query(text).tap(&:next).get_string(1)
                    sql($one, "select pg_advisory_lock(1)")
                    """, postgres.url());
            WaitingRequest locking = WaitingRequest.in(ruby, "sql($two, \"select 'got it', pg_advisory_lock(1)\")");
            ruby.await("sql($one, 'select count(*) from pg_locks where not granted') == '1'");
            assertThat(locking.endedBy("sql($one, 'select pg_advisory_unlock(1)')"))
                    .isEqualTo("got it");
        }
    }

    @Test
    void theDatabaseExampleCountsEveryVisitOnce() {
        int port = Programs.freePort();
        try (var _ = redis(port);
                var server = Example.named("database").replacing("6379", port).start()) {
            var visits = IntStream.range(0, 20)
                    .mapToObj(_ -> server.getAsync(HTTP1, "/page"))
                    .toList();
            assertThat(visits.stream().map(CompletableFuture::join).map(Reply::body))
                    .containsExactlyInAnyOrderElementsOf(IntStream.rangeClosed(1, 20)
                            .mapToObj("visit %d\n"::formatted)
                            .toList());
        }
    }

    private static Programs.Running redis(int port) {
        var redis = Programs.start("redis-server", "--bind", "127.0.0.1", "--port", "" + port, "--save", "");
        redis.awaitOutput("Ready to accept connections");
        return redis;
    }
}
