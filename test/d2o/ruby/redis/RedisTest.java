package d2o.ruby.redis;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Await;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.RedisServer;
import d2o.testing.Scratch;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RedisTest {
    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final RedisServer REDIS =
            RedisServer.start("--unixsocket", FOLDER.resolve("redis.sock").toString());

    @AutoClose
    private static final Sandbox SANDBOX = new Sandbox();

    @BeforeEach
    void empty() {
        REDIS.cli("flushall");
    }

    /** Gives the script two clients, a way to make more, and {@code error { }}, which describes what a block raises. */
    private static String eval(String source, Object... arguments) {
        return SANDBOX.eval("""
                def error = begin; yield; rescue => e; "#{e.class.name.delete_prefix("H2O::Redis::")}: #{e.message}"; end
                client = ->(options = {}) { H2O::Redis.new({ host: "localhost", port: %d, timeout: 60 }.merge(options)) }
                redis, other = client.call, client.call
                begin
                %s
                ensure
                  [redis, other].each(&:disconnect)
                end""", REDIS.port(), source.formatted(arguments));
    }

    @Test
    void givesEachKindOfReply() {
        assertThat(eval("""
                [redis.set(:a, 1), redis.get("a"), redis.incr("a"), redis.get("none"), redis.hset("h", "k", "é"),
                 redis.hgetall("h"), redis.keys("none"), redis.eval("return {1, {'x', false}}", 0), redis.type("h"),
                 redis.config_get("databases"), redis.call("echo", "")].map(&:join)"""))
                .isEqualTo("[\"OK\", \"1\", 2, nil, 1, [\"k\", \"é\"], [], [1, [\"x\", nil]], \"hash\","
                        + " [\"databases\", \"16\"], \"\"]");
    }

    @Test
    void carriesAnyBytes() {
        assertThat(eval("""
                bytes = "\\r\\nFLUSHALL\\r\\n".b + Random.bytes(2_000_000)
                redis.set(bytes[0, 30], bytes)
                redis.get(bytes[0, 30]).join == bytes""")).isEqualTo("true");
    }

    @Test
    void pipelinesInCallOrder() {
        assertThat(eval("Array.new(2000) { redis.incr('n') }.reverse.map(&:join).reverse == [*1..2000]"))
                .isEqualTo("true");
    }

    @Test
    void waitsWithoutHoldingTheLoop() {
        assertThat(eval("""
                popped = H2O::Channel.new
                task { popped << redis.blpop("list", 0).join }
                other.rpush("list", "x")
                popped.shift""")).isEqualTo("[\"list\", \"x\"]");
    }

    @Test
    void raisesAnErrorReplyWithItsCommand() {
        assertThat(eval("redis.set('a', 'x'); error { redis.incr('a').join }"))
                .isEqualTo("CommandError: ERR value is not an integer or out of range (command: INCR a)");
        assertThat(eval("redis.cluster_set_config_epoch(1).join rescue $!.command.args.join(' ')"))
                .isEqualTo("CLUSTER SET-CONFIG-EPOCH 1");
        assertThat(eval("error { redis.auth('secret').join }")).endsWith("(command: AUTH)");
        for (String call : List.of("monitor", "client_reply(:skip)", "call(:HELLO, 3)", "call('reset')")) {
            assertThat(eval("error { redis.%s }", call)).startsWith("UnavailableCommandError");
        }
        assertThat(eval("redis.client_reply(:on).join")).isEqualTo("OK");
    }

    @Test
    void checksItsOptions() {
        assertThat(
                        eval(
                                "[{ port: 0 }, { db: -1 }, { timeout: 0 }, { host: 'a b' }].map { |bad| error { client[bad] } }"))
                .contains("port must be", "db must be", "timeout must be", "invalid address");
        assertThat(
                        eval(
                                "r = client[command_timeout: 2, password: 'x']; [r.connect_timeout, r.command_timeout, r.db, r]"))
                .isEqualTo("[60, 2, 0, #<H2O::Redis localhost:" + REDIS.port() + " db=0>]");
    }

    @Test
    void connectsToAUnixSocket() {
        assertThat(eval("client[host: '%s'].ping.join", FOLDER.resolve("redis.sock")))
                .isEqualTo("PONG");
    }

    @Test
    void returnsToItsDatabaseAfterADisconnect() {
        assertThat(eval("""
                states = [redis.disconnected?, redis.connect || redis.disconnected?]
                redis.db = 2
                written = redis.set("a", "two")
                redis.disconnect
                states << redis.disconnected? << written.join << redis.get("a").join << other.get("a").join
                states << redis.quit.join << redis.get("a").join << redis.db""")).isEqualTo("[true, false, true, \"OK\", \"two\", nil, \"OK\", \"two\", 2]");
    }

    @Test
    void runsNothingInTheWrongDatabase() {
        assertThat(eval("[error { client[db: 99].set('a', 1).join }, other.get('a').join]"))
                .contains("CommandError: ERR DB index is out of range")
                .endsWith("nil]");
    }

    @Test
    void logsIn() {
        try (var guarded = RedisServer.start("--requirepass", "secret")) {
            String ping = "error { client[port: %d, password: '%s'].ping.join }";
            assertThat(eval(ping, guarded.port(), "secret")).isEqualTo("PONG");
            assertThat(eval(ping, guarded.port(), "guess")).startsWith("CommandError: WRONGPASS");
        }
    }

    @Test
    void runsTransactions() {
        assertThat(eval("redis.multi { |r| r.set('a', 1); r.incr('a') }.join")).isEqualTo("[\"OK\", 2]");
        assertThat(eval("[error { redis.multi { redis.incr('a'); raise 'no' } }, redis.get('a').join]"))
                .isEqualTo("[\"RuntimeError: no\", \"2\"]");
        assertThat(eval("error { redis.multi { redis.lpop('a') }.join }")).startsWith("CommandError: WRONGTYPE");
        assertThat(eval("error { redis.multi { redis.get }.join }")).startsWith("CommandError: EXECABORT");
    }

    @Test
    void watchesKeys() {
        assertThat(eval("redis.watch('a').join; other.set('a', 1).join; error { redis.multi { redis.del('a') }.join }"))
                .isEqualTo("CommandError: transaction was aborted (command: EXEC)");
        assertThat(eval("""
                error { redis.watch("a") { raise "no" } }
                redis.ping.join && other.set("a", 2).join
                redis.multi { redis.get("a") }.join""")).isEqualTo("[\"2\"]");
    }

    @Test
    void dropsTheRestOfATransactionWhoseConnectionWasLost() {
        assertThat(eval("""
                redis.watch("a").join
                redis.disconnect
                watched = error { redis.multi { redis.set("a", 1) }.join }
                queued = error { redis.multi { redis.disconnect; redis.set("a", 2) }.join }
                [watched == queued, queued, redis.multi { redis.get("a") }.join]""")).matches("\\[true, .*lost during this transaction\", \\[nil]]");
    }

    @Test
    void streamsMessagesUntilUnsubscribed() {
        assertThat(eval("""
                channels, pattern = redis.subscribe("a", "b").join, redis.psubscribe("p.*").join
                [%%w[a 1], %%w[p.x 2], %%w[b 3]].each { other.publish(*_1) }
                seen = [channels.shift, channels.shift { |channel, message| channel + message }, pattern.shift]
                seen << redis.unsubscribe("a", "b").join << channels.shift << redis.punsubscribe.join << pattern.shift
                seen << redis.rpush("l", "message", "a", "1").join << redis.lrange("l", 0, -1).join""").replace("\"", ""))
                .isEqualTo("[[a, 1], b3, [p.x, 2], OK, nil, OK, nil, 3, [message, a, 1]]");
    }

    @Test
    void aBrokenStreamKeepsRaising() {
        assertThat(eval("""
                stream = redis.subscribe("a").join
                other.client_kill("type", "pubsub")
                [*Array.new(2) { error { stream.shift }[/\\w+/] }, redis.ping.join]""")).isEqualTo("[\"ConnectionError\", \"ConnectionError\", \"PONG\"]");
    }

    @Test
    void endsAStreamThatNobodyReads() {
        assertThat(eval("""
                stream = redis.subscribe("flood").join
                message = "x" * 1_000_000
                redis.ping.join until other.publish("flood", message).join.zero?
                read = 0
                [error { read += 1 while stream.shift }, read]""")).endsWith("fell more than 16 MiB behind\", 17]");
    }

    @Test
    void boundsTheCommandsThatWait() {
        assertThat(eval("""
                blocked, value = redis.blpop("none", 0), "x" * 1_000_000
                70.times { redis.echo(value) }
                error { blocked.join }""")).endsWith("too many commands are waiting");
    }

    @Test
    void closesTheSocketsOfForgottenClients() {
        eval("200.times { client.call.ping.join }");
        Await.until("few clients", () -> REDIS.cli("client", "list").lines().count() <= 65);
    }

    @Test
    void dropsAConnectionWhoseReplyIsLate() {
        assertThat(eval("""
                hasty = client[command_timeout: 0.1]
                other.client_pause(60_000, "write").join
                [error { hasty.set("a", 1).join }[/\\w+/], hasty.disconnected?].tap { other.call(:client, :unpause).join }""")).isEqualTo("[\"CommandTimeoutError\", true]");
    }

    @Test
    void addsTheWaitOfABlockingCommandToTheTimeout() {
        assertThat(eval("""
                redis.xgroup_create("s", "block", "$", "mkstream").join
                [[:blpop, "q", 1.2], [:brpop, "q", "r", 1.2], [:brpoplpush, "q", "r", 1.2], [:bzpopmin, "z", 1.2],
                 [:blmove, "q", "r", :left, :left, 1.2], [:blmpop, 1.2, 1, "q", :left], [:wait, 1, 1200],
                 [:xread, :count, 1, :block, 1200, :streams, "s", "$"],
                 [:xreadgroup, :group, "block", "me", :block, 1200, :streams, "s", ">"]]
                  .map { |command| own = client[command_timeout: "1"]; [own.call(*command), own.ping] }
                  .map { |both| both.map(&:join) }.uniq""")).isEqualTo("[[nil, \"PONG\"], [0, \"PONG\"]]");
    }

    @Test
    void aBlockingCommandWithoutALimitOutlastsTheTimeout() {
        assertThat(eval("""
                popped = client[command_timeout: 0.05].blpop("q", 0)
                other.blpop("none", 0.3).join
                other.rpush("q", "late")
                popped.join.last""")).isEqualTo("late");
    }

    @Test
    void anInterruptedBlockingCommandTakesNoItem() {
        eval("""
                require "timeout"
                $worker = client.call
                $worker.ping.join
                error { Timeout.timeout(0.05) { $worker.blpop("jobs", 0).join } }""");
        Await.until("no blocked client", () -> REDIS.cli("info", "clients").contains("blocked_clients:0"));
        assertThat(eval("redis.rpush('jobs', 'one').join; $worker.lpop('jobs').join"))
                .isEqualTo("one");
    }

    @Test
    void takesTimeoutsAsTextAndAnAddressAsAUrl() {
        assertThat(eval("""
                r = H2O::Redis.new(url: "redis://ann:p%%40ss@[::1]/2", timeout: "2.5", command_timeout: "1")
                [r.connect_timeout, r.command_timeout, r.host, r.port, r.db, r.username, r.password].join(" ")""")).isEqualTo("2.5 1.0 ::1 6379 2 ann p@ss");
        assertThat(eval("error { client[timeout: 'soon'] }")).endsWith("number of seconds, got \"soon\"");
    }

    @Test
    void givesUpConnecting() throws IOException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        // Linux ignores further attempts once a listener's queue is full.
        try (var listener = new ServerSocket(0, 1, loopback);
                var _ = new Socket(loopback, listener.getLocalPort());
                var _ = new Socket(loopback, listener.getLocalPort())) {
            String ping = "error { client[host: '127.0.0.1', port: %d, timeout: 0.1].ping.join }";
            assertThat(eval(ping, listener.getLocalPort())).startsWith("ConnectTimeoutError");
        }
    }

    @Test
    void remembersOnlyASelectThatSucceeded() {
        assertThat(eval("""
                redis.select(5)
                redis.set("a", "five")
                error { redis.select(99).join }
                redis.disconnect
                redis.get("a").join""")).isEqualTo("five");
    }

    @Test
    void staysInStepWhenAWaitingClientLeaves() {
        SANDBOX.serve("""
                $redis = H2O::Redis.new(host: "127.0.0.1", port: %d, timeout: 60)
                ->(env) { H2O.cancel_if_client_leaves; $redis.blpop("list", 0).tap { $waiting = true }.join }""", REDIS.port());
        try (var _ = SANDBOX.open()) {
            SANDBOX.await("$waiting");
        }
        SANDBOX.awaitIdle();
        REDIS.cli("rpush", "list", "for the one who left");
        assertThat(SANDBOX.eval("$redis.echo('mine').join")).isEqualTo("mine");
    }

    @Test
    void namesWhyItCannotTalkToAServer() {
        int closed = Programs.freePort();
        assertThat(eval("error { client[host: '127.0.0.1', port: %d].ping.join }", closed))
                .startsWith("ConnectionError: Redis at 127.0.0.1:" + closed)
                .contains("refused");
        assertThat(errorAfter("HTTP/1.1 400 Bad Request\r\n\r\n")).startsWith("ProtocolError");
        assertThat(errorAfter("*2\r\n$1\r\na\r\n$5\r\nab")).startsWith("ConnectionError");
    }

    private static String errorAfter(String reply) {
        try (var mock = MockBackend.start(connection -> {
            connection.readBytes("*1\r\n$4\r\nPING\r\n".length());
            connection.send(reply);
            connection.close();
        })) {
            return eval("error { client[host: '127.0.0.1', port: %d].ping.join }", mock.port());
        }
    }
}
