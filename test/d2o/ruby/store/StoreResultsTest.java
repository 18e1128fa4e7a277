package d2o.ruby.store;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.RedisServer;
import d2o.testing.Reply;
import d2o.testing.ServerProcess;
import java.util.HexFormat;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code H2O::Store} when calls overlap, blocks fail and room runs out. */
class StoreResultsTest {
    private static final String PATHS = """
            /:
              mruby.handler: |
                def store = H2O::Store

                # Starts a fetch whose block waits. The lambda lets it end with a value, and gives what the fetch returned.
                def slow_fetch(key)
                  started, gate, result = Array.new(3) { H2O::Channel.new }
                  task { result << store.fetch(key, wait: 600) { started << 1; gate.shift } }
                  started.shift
                  ->(value) { gate << value; result.shift }
                end

                # Has 100 callers fetch with one block, which waits until all have come. Gives their results, and its runs.
                def crowd(key, **options)
                  results, come, runs = H2O::Channel.new, 0, 0
                  100.times do
                    task do
                      come += 1
                      results << store.fetch(key, **options) { runs += 1; sleep 0.01 until come == 100; yield }
                    rescue => e
                      results << e.class
                    end
                  end
                  [results, -> { runs }]
                end

                ->(env) { [200, {}, [eval([env["QUERY_STRING"]].pack("H*")).inspect]] }
            """;

    private static final RedisServer REDIS = RedisServer.start();
    private static final ServerProcess IN_MEMORY = new ServerProcess("store.max-bytes: 65536", PATHS);
    private static final ServerProcess ON_REDIS =
            new ServerProcess("store.redis: {url: 'redis://127.0.0.1:%d', timeout: 60}".formatted(REDIS.port()), PATHS);

    enum Backend {
        MEMORY,
        REDIS;

        String eval(String source) {
            ServerProcess server = (this == MEMORY ? IN_MEMORY : ON_REDIS).whenReady();
            Reply reply = server.get("/?" + HexFormat.of().formatHex(source.getBytes()));
            assertThat(reply.status()).as(server.program()::output).isEqualTo(200);
            return reply.body();
        }
    }

    @AfterAll
    static void stop() {
        IN_MEMORY.close();
        ON_REDIS.close();
        REDIS.close();
    }

    @ParameterizedTest
    @EnumSource
    void aFetchStoresNothingAfterADelete(Backend backend) {
        assertThat(backend.eval("finish = slow_fetch('a'); store.delete('a'); [finish.(:old), store.get('a')]"))
                .isEqualTo("[:old, nil]");
    }

    @ParameterizedTest
    @EnumSource
    void aFetchStoresNothingAfterASetThatHasExpired(Backend backend) {
        assertThat(backend.eval("""
                finish = slow_fetch("b")
                store.set("b", :new, ttl: 0.01)
                sleep 0.01 while store.get("b")
                [finish.(:old), store.get("b")]""")).isEqualTo("[:old, nil]");
    }

    @ParameterizedTest
    @EnumSource
    void aFetchAfterADeleteDoesNotJoinTheOldOne(Backend backend) {
        assertThat(backend.eval("""
                old = slow_fetch("c")
                store.delete("c")
                new = slow_fetch("c")
                [old.(:old), store.get("c"), new.(:new), store.get("c")]""")).isEqualTo("[:old, nil, :new, :new]");
    }

    @Test
    void aDeleteByAnotherServerCountsToo() {
        Backend.REDIS.eval("$finish = slow_fetch('d'); nil");
        assertThat(REDIS.cli("del", "d2o:value:d", "d2o:watch:d", "d2o:lease:d"))
                .isEqualTo("2");
        assertThat(Backend.REDIS.eval("task { sleep 0.05; $finish.(:old) }; store.fetch('d', wait: 600) { :new }"))
                .isEqualTo(":new");
        assertThat(Backend.REDIS.eval("store.get('d')")).isEqualTo(":new");
    }

    @ParameterizedTest
    @EnumSource
    void aFailingBlockRunsTwiceForAHundredCallers(Backend backend) {
        assertThat(backend.eval("""
                results, runs = crowd("e", wait: 600) { raise IOError }
                [Array.new(100) { results.shift.name }.tally.sort, runs.(), store.fetch("e") { :healed }]""")).isEqualTo("[[[\"H2O::Store::FetchFailed\", 98], [\"IOError\", 2]], 2, :healed]");
    }

    @ParameterizedTest
    @EnumSource
    void aStuckBlockIsNotRunByAllWhoWaitedForIt(Backend backend) {
        String runs = backend.eval("""
                gate = H2O::Channel.new
                results, runs = crowd("f", wait: 0.3) { gate.shift }
                refused = 0
                refused += 1 while refused + runs.() < 100 && results.shift == H2O::Store::FetchFailed
                runs.().tap { |count| count.times { gate << 1 } }""");
        assertThat(Integer.parseInt(runs)).isBetween(2, 10);
    }

    @ParameterizedTest
    @EnumSource
    void fetchesPushOutNeitherAddsNorSets(Backend backend) {
        assertThat(backend.eval("""
                store.add("once", true, ttl: 600)
                store.set("session", "ann")
                300.times { |n| 3.times { store.fetch("page #{n}") { "x" * 1000 } } }
                [store.add("once", true), store.get("session"), store.get("page 299").size]""")).isEqualTo("[false, \"ann\", 1000]");
    }

    @Test
    void setsPushOutFetchesThenTheSetsThatWentUnused() {
        assertThat(Backend.MEMORY.eval("""
                store.add("lock", true, ttl: 600)
                store.fetch("popular") { 1 }
                %w[used unused].each { store.set(_1, 1) }
                lost = (1..200).reject do |n|
                  store.set("set #{n}", "x" * (n % 8 * 1000))
                  %w[used popular].each { store.get(_1) }
                  store.get("set #{n}")
                end
                [lost, *%w[lock used unused popular].map { store.get(_1) }]""")).isEqualTo("[[], true, 1, nil, nil]");
    }

    @Test
    void addRefusesRatherThanForget() {
        assertThat(Backend.MEMORY.eval("""
                keys = Array.new(100) { "job #{_1}" }
                outcomes = keys.map { |key| store.add(key, "x" * 1000) rescue $!.class }
                [outcomes.uniq, store.add("job 0", 1), keys.count { store.delete(_1) } == outcomes.count(true)]""")).isEqualTo("[[true, H2O::Store::Full], false, true]");
    }
}
