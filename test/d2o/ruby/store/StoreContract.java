package d2o.ruby.store;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.TestServer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code H2O::Store} promises wherever it keeps its entries. Each test has keys of its own. */
abstract class StoreContract {
    /** For handlers that every runtime must have, which {@link Sandbox#serve} cannot give. */
    static final String SHARED_PATHS = """
            /bursts:
              mruby.handler: |
                require "rate_limit.rb"
                RateLimit.new(limit: 1, period: 3600, burst: 150, strict: true)
              mruby.handler: "->(env) { [200, {}, []] }"
            /limited:
              mruby.handler: |
                require "rate_limit.rb"
                RateLimit.new(limit: 150, period: 3600, strict: true)
              mruby.handler: "->(env) { [200, {}, []] }"
            /fetch:
              mruby.handler: |
                lambda do |env|
                  H2O::Store.incr("arrived")
                  value = H2O::Store.fetch("shared", wait: 600) do
                    sleep 0.01 until H2O::Store.get("arrived") == 8
                    "run #{H2O::Store.incr("runs")}"
                  end
                  [200, {}, [value]]
                end
            """;

    abstract Sandbox sandbox();

    /** Servers that have {@link #SHARED_PATHS}, one store, and more than one event loop in all. */
    abstract List<TestServer> cluster();

    String eval(String source) {
        return sandbox().eval("store = H2O::Store\n" + source);
    }

    String errorOf(String source) {
        return eval("begin; " + source + "; rescue => e; \"#{e.class}: #{e.message}\"; end");
    }

    @Test
    void keepsPlainDataExactly() {
        assertThat(eval("""
                values = [nil, true, false, 0, -2**63, [10**18 - 1, -10**17, -2**63, 2**63], 2**80, 1.5, -0.0, 1e300, Float::INFINITY, "", "12", "é", "\\xff",
                          "\\xff\\0".b, "é".encode("UTF-16LE"), "あ".encode("Shift_JIS"), :a, :é, [], {},
                          { "a" => [1, { b: nil }], 2 => 2.0, [1] => :c }]
                values.reject do |value|
                  store.set("plain", value)
                  copy = store.get("plain")
                  copy.eql?(value) && copy.inspect == value.inspect && (!(String === value) || copy.encoding == value.encoding)
                end""")).isEqualTo("[]");
    }

    @Test
    void handsOutCopies() {
        assertThat(
                        eval(
                                "list = [+'a']; store.set(:copy, list); list << 1; store.get(:copy)[0] << 'b'; store.get('copy')"))
                .isEqualTo("[\"a\"]");
    }

    @Test
    void addsOnlyWhatIsMissing() {
        assertThat(eval("[store.add('a', 1), store.add('a', 2), store.get('a'), store.delete('a'), store.delete('a'),"
                        + " store.get('a')]"))
                .isEqualTo("[true, false, 1, true, false, nil]");
    }

    @Test
    void forgetsEntriesAfterTheirTimeToLive() {
        eval("store.set('t1', 1, ttl: 0.05); store.add('t2', 1, { ttl: 0.05 }); store.incr('t3', ttl: 0.05)"
                + "; store.fetch('t4', ttl: 0.05) { 1 }");
        sandbox().await("%w[t1 t2 t3 t4].none? { H2O::Store.get(_1) }");
        assertThat(eval("[store.incr('t3'), store.ttl('t3'), store.ttl('t1')]")).isEqualTo("[1, nil, nil]");
    }

    @Test
    void countsWithoutProlongingTheCounter() {
        assertThat(eval("[store.incr('n', ttl: 1000), store.incr('n', by: -5, ttl: 9000), store.get('n'),"
                        + " store.ttl('n').between?(500, 1000)]"))
                .isEqualTo("[1, -4, -4, true]");
        assertThat(eval("sum, left = store.incr_with_ttl('n', ttl: 9000); [sum, left.between?(500, 1000),"
                        + " store.incr_with_ttl('lasting', by: 2)]"))
                .isEqualTo("[-3, true, [2, nil]]");
        assertThat(eval("store.set('n', 2**63 - 2); store.incr('n')")).isEqualTo("9223372036854775807");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            store.set('x', [Time.now])                   | TypeError: H2O::Store cannot keep an instance of Time
            store.set('x', [].tap { _1 << _1 })          | ArgumentError: the value holds itself
            store.set('x', 'a' * 9_000_000)              | ArgumentError: the value takes more than
            store.get(nil)                               | TypeError: a key must be a String
            store.get('k' * 5000)                        | ArgumentError: a key may have 4096 bytes
            store.set('x', 1, ttl: 0)                    | ArgumentError: ttl must be a positive number of seconds, got 0
            store.set('x', 1, expires: 1)                | ArgumentError: unknown option :expires; expected :ttl
            store.incr('x', 5)                           | ArgumentError: expected a Hash of options, got 5
            store.set('s', '1'); store.incr('s')         | TypeError: cannot add to the String at "s"
            store.set('m', 2**63 - 1); store.incr('m')   | RangeError: a counter must fit into 64 bits
            store.fetch('r') { store.fetch('r') { 1 } }  | ArgumentError: H2O::Store.fetch was called for a key inside
            """)
    void namesWhatIsWrong(String source, String error) {
        assertThat(errorOf(source)).startsWith(error);
    }

    @Test
    void prolongsAnEntryUpToItsMaximum() {
        assertThat(sandbox().eval("""
                        outcomes = Array.new(4) { H2O::Store.prolong("bucket", by: 1000, max: 3000) }
                        [*outcomes, [nil, H2O::Store.ttl("bucket")]].map { |done, left| [done, left.round(-3)] }"""))
                .isEqualTo("[[true, 1000], [true, 2000], [true, 3000], [false, 3000], [nil, 3000]]");
    }

    @Test
    void fetchRemembersNil() {
        assertThat(eval("[store.fetch('nil') { nil }, store.fetch('nil') { 1 }]"))
                .isEqualTo("[nil, nil]");
    }

    @Test
    void fetchKeepsWhatWasSetMeanwhile() {
        assertThat(eval("[store.fetch('new') { store.set('new', 2); 1 }, store.get('new')]"))
                .isEqualTo("[1, 2]");
    }

    @Test
    void oneFollowerTakesOverFromALeaderThatRaises() {
        assertThat(eval("""
                results, runs = H2O::Channel.new, 0
                3.times do
                  task do
                    results << store.fetch("raise", wait: 600) { sleep 0.05; (runs += 1) == 1 ? raise("no") : runs }
                  rescue RuntimeError
                    results << 0
                  end
                end
                Array.new(3) { results.shift }.sort""")).isEqualTo("[0, 2, 2]");
    }

    @Test
    void aFollowerTakesOverFromALeaderWhoseClientLeft() {
        sandbox().serve("""
                $callers = 0
                lambda do |env|
                  H2O.cancel_if_client_leaves
                  first = ($callers += 1) == 1
                  [200, {}, [H2O::Store.fetch("left", wait: 600) { first ? ($leading = true; sleep) : "second" }]]
                end""");
        RawConnection leader = sandbox().open();
        sandbox().await("$leading");
        var follower = sandbox().getAsync("");
        sandbox().await("$callers == 2");
        leader.close();
        assertThat(follower.join().body()).isEqualTo("second");
    }

    @Test
    void aFollowerOutwaitsAStuckLeader() {
        assertThat(eval("""
                started, gate = H2O::Channel.new, H2O::Channel.new
                task { store.fetch("stuck", wait: 600) { started << 1; gate.shift } }
                started.shift
                store.fetch("stuck", wait: 0.1) { "own" }.tap { gate << "late" }""")).isEqualTo("own");
    }

    @Test
    void fetchRunsOneBlockForAllLoops() {
        var replies = cluster().stream()
                .flatMap(server ->
                        Stream.generate(() -> server).limit(8 / cluster().size()))
                .map(server -> server.getAsync(HTTP1, "/fetch"))
                .toList();
        assertThat(replies).allSatisfy(reply -> assertThat(reply.join().body()).isEqualTo("run 1"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"/limited", "/bursts"})
    void rateLimitIsExactAcrossLoops(String path) {
        var loads = cluster().stream()
                .map(server -> Programs.start("h2load", "-n400", "-c8", "-m8", server.url(HTTP1, path)))
                .toList();
        int passed = loads.stream()
                .map(load -> load.awaitResult().orFail())
                .mapToInt(report -> Integer.parseInt(report.replaceAll("(?s).*codes: (\\d+) 2xx.* 0 5xx.*", "$1")))
                .sum();
        assertThat(passed).isEqualTo(150);
    }
}
