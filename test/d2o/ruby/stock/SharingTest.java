package d2o.ruby.stock;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(SharedServer.class)
record SharingTest(Sandbox ruby) {
    private static final String IN_USE = "H2O::SharedSocketError: another Fiber is using this socket";
    private static final String OUT_OF_STEP = "H2O::SharedSocketError: this socket holds an answer";

    @BeforeEach
    void connect() {
        ruby.eval("""
                $db, $peer = tcp_pair
                $gate = Queue.new
                def query(text, socket = $db) = socket.puts(text) || socket.gets(chomp: true)
                def echo(peer = $peer) = task { peer.each_line { |line| peer.puts line.upcase } }
                """);
    }

    @Test
    void aSecondQueryIsRefusedBeforeItIsSentAndTheSocketStaysSound() {
        WaitingRequest first = WaitingRequest.in(ruby, "query('one')");
        assertThat(ruby.eval("failure { query('two') }")).startsWith(IN_USE);
        assertThat(first.endedBy("echo")).isEqualTo("ONE");
        assertThat(ruby.eval("query('three')")).isEqualTo("THREE");
    }

    @ParameterizedTest
    @ValueSource(strings = {"$db.gets", "$db.read_nonblock(9)", "$db.recv(9)", "IO.select([$db])"})
    void aSecondReaderIsRefused(String read) {
        WaitingRequest first = WaitingRequest.in(ruby, "$db.gets");
        assertThat(ruby.eval("failure { %s }", read)).startsWith(IN_USE);
        assertThat(first.endedBy("$peer.puts 'one'")).isEqualTo("one\n");
    }

    @Test
    void anAnswerIsKeptForAFiberThatWaitsOnSomethingElse() {
        ruby.eval("echo");
        WaitingRequest first = WaitingRequest.in(ruby, "$db.puts 'one'; $gate.pop; $db.gets");
        assertThat(ruby.eval("failure { query('two') }")).startsWith(IN_USE);
        assertThat(first.endedBy("$gate << 1")).isEqualTo("ONE\n");
        assertThat(ruby.eval("failure { query('three') }")).startsWith(OUT_OF_STEP);
    }

    @Test
    void theRestOfAnAnswerIsKeptToo() {
        ruby.eval("$peer.write(\"head\\nrest\\n\"); $db.wait_readable");
        WaitingRequest first = WaitingRequest.in(ruby, "query('one'); $gate.pop; $db.gets");
        assertThat(ruby.eval("failure { query('two') }")).startsWith(IN_USE);
        assertThat(first.endedBy("$gate << 1")).isEqualTo("rest\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"Timeout.timeout(0.05) { query('one') }", "$db.puts 'one'; $db.wait_readable(0.01)"})
    void anAbandonedAnswerNeverReachesTheNextRequest(String givingUp) {
        ruby.eval("failure { %s }; echo", givingUp);
        assertThat(ruby.eval("failure { query('two') }")).startsWith(OUT_OF_STEP);
    }

    @Test
    void anAnswerThatNobodyCameForIsNotTakenForTheNext() {
        ruby.eval("echo; $db.puts 'one'");
        ruby.await("!!$db.wait_readable(0)");
        assertThat(ruby.eval("failure { query('two') }")).startsWith(IN_USE);
    }

    @Test
    void twoTasksNeverSwapAnswers() {
        assertThat(ruby.eval("""
                        %w[one two].each { |text| task { $gate << failure { query(text) } } }
                        echo
                        [$gate.pop, $gate.pop, failure { query("three") }].join("\\n")
                        """).lines())
                .satisfiesExactly(
                        second -> assertThat(second).startsWith(IN_USE),
                        first -> assertThat(first).endsWith("\"ONE\""),
                        third -> assertThat(third).startsWith(OUT_OF_STEP));
    }

    @Test
    void requestsMayWriteBesideATaskThatListens() {
        ruby.eval("""
                task do
                  $db.puts "subscribe"
                  while (line = $db.gets(chomp: true))
                    line == "PING" ? $db.puts("pong") : $gate << line
                  end
                end
                echo
                """);
        assertThat(ruby.eval("$gate.pop")).isEqualTo("SUBSCRIBE");
        assertThat(ruby.eval("$db.puts 'one', 'two'; [$gate.pop, $gate.pop]")).isEqualTo("[\"ONE\", \"TWO\"]");
        assertThat(ruby.eval("$db.puts 'ping'; $gate.pop")).isEqualTo("PONG");
        assertThat(ruby.eval("$db.puts 'a' * 10_000_000; $gate.pop.size")).isEqualTo("10000000");
    }

    @ParameterizedTest
    @ValueSource(strings = {"Mutex.new", "Monitor.new"})
    void aLockMakesSharingSafeEvenWithCommandsThatGetNoAnswer(String lock) {
        ruby.eval("require 'monitor'; $lock = " + lock);
        WaitingRequest quiet = WaitingRequest.in(ruby, "$lock.synchronize { $db.puts 'quiet' }; $gate.pop");
        WaitingRequest first = WaitingRequest.in(ruby, "$lock.synchronize { query('one') }");
        WaitingRequest second = WaitingRequest.in(ruby, "$lock.synchronize { query('two') }");
        assertThat(first.endedBy("$peer.gets; echo")).isEqualTo("ONE");
        assertThat(second.value()).isEqualTo("TWO");
        assertThat(quiet.endedBy("$gate << :done")).isEqualTo("done");
    }

    @Test
    void aPoolServesManyFibersWithFewClients() {
        assertThat(ruby.eval("""
                        made = 0
                        pool = H2O::Pool.new(size: 3, timeout: 100) { made += 1; tcp_pair.tap { echo(_1[1]) }[0] }
                        50.times { |n| task { $gate << pool.with { query("q#{n}", _1) == "Q#{n}" } } }
                        [Array.new(50) { $gate.pop }.tally, made]
                        """)).isEqualTo("[{true => 50}, 3]");
    }

    @Test
    void aPoolServesItsWaitersInOrderAndOutlivesThoseWhoGiveUp() {
        ruby.eval("$pool = H2O::Pool.new(size: 1, timeout: 100) { [] }");
        WaitingRequest holder = WaitingRequest.in(ruby, "$pool.with { $gate.pop }; $pool.with { _1 << :again }");
        assertThat(ruby.eval("failure { Timeout.timeout(0.01) { $pool.with { _1 << :late } } }"))
                .startsWith("Timeout::Error");
        WaitingRequest.in(ruby, "$pool.with { _1 << :first }");
        WaitingRequest.in(ruby, "$pool.with { |outer| $pool.with { |inner| inner << :second } }");
        assertThat(holder.endedBy("$gate << 1")).isEqualTo("[:first, :second, :again]");
    }

    @Test
    void aPoolReplacesAClientWhoseBlockRaised() {
        assertThat(ruby.eval("""
                        pool = H2O::Pool.new(size: 1) { ($clients ||= []).push(tcp_pair).last[0] }
                        failure { Timeout.timeout(0.2) { pool.with { query("one", _1) } } }
                        answer = pool.with { echo($clients.last[1]); query("two", _1) }
                        closed = $clients.map { _1[0].closed? }
                        pool.close
                        [answer, closed, $clients.last[0].closed?]
                        """)).isEqualTo("[\"TWO\", [true, false], true]");
    }

    @Test
    void aPoolThatIsUsedUpMeansA503() {
        ruby.serve("$pool = H2O::Pool.new(size: 1, timeout: 0.01) { :client }; ->(_) { $pool.with { [200, {}, []] } }");
        WaitingRequest holder = WaitingRequest.in(ruby, "$pool.with { $gate.pop }");
        assertThat(ruby.get().status()).isEqualTo(503);
        assertThat(ruby.log()).contains("all 1 clients of the pool were busy for 0.01 s");
        holder.endedBy("$gate << 1");
        assertThat(ruby.get().status()).isEqualTo(200);
    }

    @Test
    void aPoolChecksItsArgumentsAndSurvivesAFailedConnect() {
        assertThat(ruby.eval("failure { H2O::Pool.new(size: 0) { 1 } }")).endsWith("positive Integer, got 0");
        assertThat(ruby.eval("failure { H2O::Pool.new(timeout: '1') { 1 } }")).endsWith("seconds, got \"1\"");
        assertThat(ruby.eval("failure { H2O::Pool.new }")).contains("needs a block");
        assertThat(ruby.eval("""
                        tries = 0
                        pool = H2O::Pool.new(size: 1) { (tries += 1) == 1 ? raise("down") : :up }
                        [failure { pool.with { _1 } }, pool.with { _1 }]
                        """)).isEqualTo("[\"RuntimeError: down\", :up]");
    }
}
