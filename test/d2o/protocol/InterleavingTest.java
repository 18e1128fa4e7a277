package d2o.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.protocol.http2.FrameClient;
import d2o.testing.Await;
import d2o.testing.Baseline;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.TestServer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Handlers wait in every way, while clients reset their streams or leave, and the config is reloaded, at random. */
class InterleavingTest {
    private static final int STEPS = 400;
    private static final int STEPS_PER_RELOAD = 150;
    private static final List<String> WAITS = List.of("sleep", "upload", "subrequest", "task", "stream", "offload");

    /** The store outlives a reload, so it can count the handlers that have not finished, whichever runtime has them. */
    private static final String PATHS = """
            /wait:
              mruby.handler: |
                waits = {
                  "/sleep" => ->(_) { sleep 0.002 },
                  "/upload" => ->(env) { env["rack.input"].read },
                  "/subrequest" => ->(env) { H2O.reprocess.call(env.merge("PATH_INFO" => "/sleep"))[2].join },
                  "/task" => ->(_) { Queue.new.then { |done| task { done << sleep(0.002) } && done.pop } },
                  "/offload" => ->(_) { H2O.offload { sleep 0.002 } }
                }
                lambda do |env|
                  H2O::Store.incr("running")
                  Thread.current[:id] = env["QUERY_STRING"]
                  if env["PATH_INFO"] == "/stream"
                    next [200, {}, Enumerator.new { |out| env["QUERY_STRING"].each_char { sleep 0.001; out << _1 } }]
                  end
                  waits.fetch(env["PATH_INFO"]).call(env)
                  [200, {}, [Thread.current[:id]]]
                ensure
                  H2O::Store.incr("running", by: -1)
                end
            /running:
              mruby.handler: |
                ->(_) { [200, {}, ["#{H2O::Store.incr("running", by: 0)} #{H2O::Native.busy_fibers - 1}"]] }
            """;

    private static final String CONFIG =
            "listen: {host: 127.0.0.1, port: 0}\nnum-threads: 1\nhosts:\n  default:\n    paths:\n" + PATHS.indent(6);

    private record Call(FrameClient client, int stream, String id, boolean uploads) {
        void finish() {
            if (uploads) client.data(stream, "x", true);
            assertThat(client.body(stream)).isEqualTo(id);
        }
    }

    private final List<FrameClient> clients = new ArrayList<>();
    private final List<Call> open = new ArrayList<>();

    @ParameterizedTest
    @ValueSource(longs = {1, 2})
    void eachClientThatStaysGetsItsOwnAnswerAndNothingIsLeftBehind(long seed) {
        Random random = new Random(seed);
        try (var server = TestServer.withConfig(CONFIG)) {
            // At the first connection, Netty makes buffers and the JDK a socket that they keep for ever.
            try (var first = FrameClient.over(RawConnection.to(server.port()))) {
                first.sync();
            }
            var baseline = new Baseline();
            connect(server);
            for (int step = 1; step <= STEPS; step++) {
                int choice = random.nextInt(20);
                if (step % STEPS_PER_RELOAD == 0) server.reloadWithConfig(CONFIG);
                else if (choice < 11 || open.isEmpty()) start(step, WAITS.get(random.nextInt(WAITS.size())));
                else if (choice < 15) take(random).finish();
                else if (choice < 18) cancel(take(random));
                else if (choice < 19) connect(server);
                else leave(take(random).client(), server);
            }
            open.forEach(Call::finish);
            clients.forEach(FrameClient::close);

            Await.until(
                    "no handler to be left",
                    () -> server.get(Protocol.HTTP1, "/running").body().equals("0 0"));
            baseline.awaitReturn();
            assertThat(server.errorLog().lines()).allMatch(line -> line.contains("reload"));
        }
    }

    private void connect(TestServer server) {
        clients.add(FrameClient.over(RawConnection.to(server.port())));
    }

    private void start(int step, String wait) {
        var call = new Call(clients.getLast(), 2 * step + 1, "id" + step, wait.equals("upload"));
        String target = "/wait/" + wait + "?" + call.id();
        if (call.uploads()) call.client().post(call.stream(), target);
        else call.client().get(call.stream(), target);
        open.add(call);
    }

    private Call take(Random random) {
        return open.remove(random.nextInt(open.size()));
    }

    private static void cancel(Call call) {
        call.client().cancel(call.stream());
    }

    private void leave(FrameClient client, TestServer server) {
        open.removeIf(call -> call.client() == client);
        client.wire.reset();
        connect(server);
    }
}
