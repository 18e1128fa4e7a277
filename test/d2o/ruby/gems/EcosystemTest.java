package d2o.ruby.gems;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import d2o.testing.ServerProcess;
import d2o.testing.TestServer;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Debian's builds of the libraries that most gems stand on, unmodified, under both directives. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class EcosystemTest {
    private static final int CLIENTS = 30;
    private static final String APP = """
            require "zeitwerk"
            require "active_support"
            require "active_support/core_ext/object/json"
            require "active_support/core_ext/string/inflections"
            require "concurrent"
            require "connection_pool"

            $loads = Queue.new
            Zeitwerk::Loader.new.tap { _1.push_dir(File.join(__dir__, "models")) }.setup
            barrier = Concurrent::CyclicBarrier.new(%d)
            made = Concurrent::AtomicFixnum.new
            pool = ConnectionPool.new(size: 3, timeout: 60) { made.increment; [] }

            APP = lambda do |env|
              number = env["QUERY_STRING"].to_i
              barrier.wait unless env["PATH_INFO"] == "/loads"
              value = case env["PATH_INFO"]
                      when "/autoload" then [Shop::Order.total, "Shop::Parts::Part#{number %% 5}".constantize::SIZE, Hotel::Room::BEDS]
                      when "/loads" then Array.new($loads.size) { $loads.pop }.sort
                      when "/pool" then pool.with { _1 << number; sleep 0.001; [_1.size, _1.pop, made.value <= 3] }
                      when "/future" then Concurrent::Promises.future(number) { { twice: _1 * 2 } }.value!
                      end
              [200, {}, [value.to_json]]
            end
            """.formatted(CLIENTS);

    private Scratch folder;
    private TestServer server;

    @BeforeAll
    void start() {
        folder = Scratch.create();
        // Each file waits half way through, so that other requests meet a class that is not yet whole.
        model("shop/order", "class Shop::Order; sleep 0.02; def self.total = 7; end");
        model("hotel", "class Hotel; sleep 0.02; FLOORS = 1; end");
        model("hotel/room", "class Hotel::Room; sleep 0.02; BEDS = Hotel::FLOORS + 1; end");
        for (int i = 0; i < 5; i++) {
            model("shop/parts/part" + i, "class Shop::Parts::Part%d; sleep 0.02; SIZE = %1$d; end".formatted(i));
        }
        String load = "%s; require '%s'; ".formatted(prelude(), folder.write("app.rb", APP));
        server = TestServer.withPaths(
                """
                /handler: {mruby.handler-file: "%s"}
                /rack: {rack.app: "%s"}
                """.formatted(folder.write("handler.rb", load + "APP"), folder.write("config.ru", load + "run APP")));
    }

    @AfterAll
    void stop() {
        server.close();
        folder.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"/handler", "/rack"})
    void zeitwerkLoadsEachFileOnceForManyRequestsAtOnce(String path) {
        assertEachGets(path + "/autoload", number -> "[7,%d,2]".formatted(number % 5));
        assertThat(server.get(HTTP1, path + "/loads").body())
                .isEqualTo("[\"hotel\",\"order\",\"part0\",\"part1\",\"part2\",\"part3\",\"part4\",\"room\"]");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/handler", "/rack"})
    void aConnectionPoolLendsEachConnectionToOneRequest(String path) {
        assertEachGets(path + "/pool", "[1,%d,true]"::formatted);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/handler", "/rack"})
    void requestsWaitForTheFuturesOfConcurrentRuby(String path) {
        assertEachGets(path + "/future", number -> "{\"twice\":%d}".formatted(number * 2));
    }

    /** Debian 12 builds concurrent-ruby without its Java half. {@link RailsExample} repeats these tests with it. */
    String prelude() {
        return "require 'concurrent/utility/engine'; def Concurrent.on_jruby? = false; def Concurrent.on_cruby? = true";
    }

    private void model(String name, String source) {
        folder.write("models/" + name + ".rb", "$loads << File.basename(__FILE__, '.rb')\n" + source);
    }

    private void assertEachGets(String path, IntFunction<String> expected) {
        List<RawConnection> clients = IntStream.range(0, CLIENTS)
                .mapToObj(_ -> RawConnection.to(server.port()))
                .toList();
        try {
            for (int i = 0; i < CLIENTS; i++) clients.get(i).send(ServerProcess.head(path + "?" + i));
            for (int i = 0; i < CLIENTS; i++) {
                assertThat(clients.get(i).readReply().body())
                        .as(server::errorLog)
                        .isEqualTo(expected.apply(i));
            }
        } finally {
            clients.forEach(RawConnection::close);
        }
    }
}
