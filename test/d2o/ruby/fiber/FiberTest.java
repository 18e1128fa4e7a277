package d2o.ruby.fiber;

import static d2o.testing.Protocol.H2C;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FiberTest {
    @AutoClose
    static final Sandbox ruby = new Sandbox();

    @Test
    void aTaskRunsAtOnceAndAPushRunsItsReader() {
        assertThat(ruby.eval("""
                        seen = []
                        channel = H2O::Channel.new
                        2.times { |reader| task { seen << "task #{reader}"; seen << "#{reader} got #{channel.shift}" } }
                        seen << "started"
                        %w[a b c].each { |value| channel.push(value); seen << "pushed #{value}" }
                        (seen << channel.shift).join(", ")
                        """))
                .isEqualTo("task 0, task 1, started, 0 got a, pushed a, 1 got b, pushed b, pushed c, c");
    }

    /** One Fiber does the requests of one read in a row, and any of them may wait or fail. */
    @Test
    void requestsThatArriveTogetherStayApart() {
        ruby.serve("""
                lambda do |env|
                  number = env["QUERY_STRING"].to_i
                  found, Thread.current[:left] = Thread.current[:left], number
                  sleep 0.001 if number %% 7 == 0
                  raise "planned" if number %% 10 == 0
                  [found || Thread.current[:left] != number ? 418 : 200, {}, []]
                end
                """);
        var command = new ProcessBuilder("h2load", "-n100", "-m100");
        for (int number = 0; number < 100; number++) {
            command.command().add(ruby.server().url(Protocol.H2C, "/app?" + number));
        }
        assertThat(Programs.run(command).orFail()).contains("90 2xx, 0 3xx, 0 4xx, 10 5xx");
    }

    @Test
    void aTaskOutlivesItsRequestAndItsErrorIsOnlyLogged() {
        ruby.serve("$go = H2O::Channel.new; ->(env) { task { raise $go.shift }; [200, {}, ['done']] }");
        assertThat(ruby.get().body()).isEqualTo("done");
        ruby.eval("$go.push('too late')");
        ruby.server().awaitLog("too late (RuntimeError)");
    }

    @Test
    void anInterruptedReaderLosesNoValue() {
        assertThat(ruby.eval("""
                        require "timeout"
                        channel = H2O::Channel.new
                        Timeout.timeout(0.01) { channel.shift } rescue nil
                        channel.push(1).shift
                        """)).isEqualTo("1");
    }

    @Test
    void sleepTakesAnythingWithToF() {
        assertThat(ruby.eval("[sleep('0.001').class, sleep(0).class, (sleep(Object.new) rescue $!.class)]"))
                .isEqualTo("[Integer, Integer, ArgumentError]");
    }

    @ParameterizedTest
    @ValueSource(strings = {"Fiber.yield", "Thread.pass", "sleep 0"})
    void yieldingGivesOtherRequestsATurn(String pass) {
        ruby.serve(
                "$go = $spinning = false; ->(env) { $spinning = true; (last = (%s)) until $go; [200, {}, [last.to_i]] }",
                pass);
        var reply = ruby.getAsync("");
        ruby.await("$spinning");
        ruby.eval("$go = true");
        assertThat(reply.join().body()).isEqualTo("0");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "%w[a b].each.with_index.next",
                "$shared.next",
                "Fiber.new { Fiber.yield Fiber.new { 1 }.resume }.then { [_1.resume, _1.resume] }",
                "SecureRandom.hex",
                ":\"symbol#{rand}\"; Regexp.new(\"x#{rand}\")",
                "$mutex.synchronize { 1 }; { a: 1 }.to_json"
            })
    void codeBetweenTwoWaitsIsAtomic(String code) {
        ruby.serve("""
                require "securerandom"
                $shared = Enumerator.produce(1, &:succ).lazy.map { _1 }
                $mutex = Mutex.new
                $inside = $overlaps = 0
                lambda do |env|
                  sleep 0.001
                  $overlaps += 1 if ($inside += 1) > 1
                  %s
                  $inside -= 1
                  [200, {}, []]
                end""", code);
        ruby.get();
        String report = Programs.run(
                        "h2load", "-n300", "-c3", "-m20", ruby.server().url(H2C, "/app"))
                .orFail();
        assertThat(report).as(ruby::log).contains("300 2xx");
        assertThat(ruby.eval("$overlaps")).isEqualTo("0");
    }

    @EveryProtocol
    void twoRequestsTakeOneMutexInTurn(Protocol protocol) {
        var bothArrived = new CountDownLatch(1);
        try (var backend = MockBackend.start(connection -> {
            connection.readHead();
            bothArrived.await();
            connection.send("HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n");
        })) {
            ruby.serve("""
                    mutex = Mutex.new
                    $arrived = 0
                    ->(env) { $arrived += 1; mutex.synchronize { http_request("%s").join } }""", backend.url("/"));
            var replies = List.of(
                    ruby.server().getAsync(protocol, "/app"), ruby.server().getAsync(protocol, "/app"));
            ruby.await("$arrived == 2");
            assertThat(backend.connections()).isLessThan(2);
            bothArrived.countDown();
            assertThat(replies.stream().map(reply -> reply.join().status())).containsExactly(204, 204);
        }
    }

    @Test
    void suspendedFibersSurviveCollections() {
        ruby.eval("""
                def nested(channel) = Fiber.new { channel.shift }.resume
                $go = H2O::Channel.new
                300.times { nested($go.push(1)) }
                $sum = 0
                100.times { task { value = nested($go); $sum += value } }
                """);
        for (int i = 0; i < 3; i++) ruby.eval("java.lang.System.gc; java.lang.System.run_finalization; sleep 0.02");
        ruby.eval("100.times { $go.push(1) }");
        ruby.await("$sum == 100");
    }

    @Test
    void aDeepFiberCanWait() {
        assertThat(ruby.eval("def descend(n) = n.zero? ? sleep(0.001) : descend(n - 1) + 1; descend(3000) >= 3000"))
                .isEqualTo("true");
    }

    @Test
    void nothingOfOneRequestIsVisibleToTheNext() {
        ruby.serve("""
                lambda do |env|
                  seen = [Thread.current[:a], Thread.current.thread_variable_get(:a), Fiber[:a], $!]
                  Thread.current[:a] = Fiber[:a] = 1
                  Thread.current.thread_variable_set(:a, 1)
                  [200, { "x-fiber" => Fiber.current.object_id }, [seen.inspect]]
                end""");
        Reply first = ruby.get();
        Reply second = ruby.get();
        assertThat(second.header("x-fiber")).isEqualTo(first.header("x-fiber"));
        assertThat(second.body()).isEqualTo("[nil, nil, nil, nil]");
    }

    @Test
    void anInterruptAimedAtAFinishedRequestReachesNoOther() {
        assertThat(ruby.eval("""
                        finished = nil
                        task { finished = Thread.current }
                        finished.raise("stray")
                        outcome = H2O::Channel.new
                        task { sleep 0.001; outcome.push(Thread.current.equal?(finished)) rescue outcome.push($!) }
                        outcome.shift
                        """)).isEqualTo("true");
    }

    @Test
    void offloadedWorkLeavesTheLoopFree() {
        ruby.serve("""
                $latch = java.util.concurrent.atomic.AtomicBoolean.new
                $working = false
                ->(env) { [200, {}, [H2O.offload { $working = true; nil until $latch.get; "result" }]] }""");
        var reply = ruby.getAsync("");
        ruby.await("$working");
        ruby.eval("$latch.set(true)");
        assertThat(reply.join().body()).isEqualTo("result");
        assertThat(ruby.eval("H2O.offload { raise IOError, 'passed on' } rescue $!.inspect"))
                .isEqualTo("#<IOError: passed on>");
    }

    @Test
    void suspendedRequestsHoldNoThread() {
        var threads = java.lang.management.ManagementFactory.getThreadMXBean();
        int before = threads.getThreadCount();
        ruby.eval("$go = H2O::Channel.new; 1000.times { task { $go.shift } }");
        assertThat(threads.getThreadCount() - before).isLessThan(20);
        ruby.eval("1000.times { $go.push(1) }");
        ruby.awaitIdle();
    }
}
