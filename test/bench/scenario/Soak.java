package bench.scenario;

import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import bench.client.CheckedConnection;
import bench.client.CheckedRequest;
import bench.client.Http1Connection;
import bench.client.Http2Connection;
import bench.client.MisbehavingClients;
import bench.client.OpenConnections;
import d2o.loop.Platform;
import d2o.testing.Nginx;
import d2o.testing.Scratch;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/**
 * Replies carry their request's number, or their file's, so one that reaches the wrong client is noticed. The first
 * wrong one fails the run. The heap is fixed and touched at the start, so that resident memory shows what grows outside it.
 */
public final class Soak implements Scenario {
    private static final String CONFIG = """
            access-log: /dev/null
            hosts:
              default:
                paths:
                  /files: {file.dir: %s}
                  /backend: {proxy.reverse.url: "%s"}
                  /page:
                    mruby.handler: |
                      require "esi.rb"
                      ESI.new(lambda do |env|
                        first, number = env["PATH_INFO"], env["QUERY_STRING"]
                        page = "<esi:include src='#{first}?#{number}'/> and <esi:include src='/backend/?#{number}'/>"
                        [200, { "content-type" => "text/html" }, [page]]
                      end)
                  /:
                    mruby.handler: |
                      lambda do |env|
                        case env["PATH_INFO"]
                        when "/echo" then next [200, {}, [env["rack.input"].read]]
                        when "/wait" then sleep 0.001
                        when "/never" then H2O.cancel_if_client_leaves || sleep(3600)
                        end
                        [200, {}, ["ruby #{env["QUERY_STRING"]}"]]
                      end
            """;
    private static final String IDLE_CONFIG = """
            max-connections: 100000
            http1-request-timeout: 0
            http2-idle-timeout: 0
            hosts: {default: {paths: {/files: {file.dir: %s}}}}
            """;
    private static final String BACKEND = "keepalive_requests 1000000; location / { return 200 \"backend $args\"; }";
    private static final int ROUNDS = 10;
    private static final int BATCH = 50;
    private static final int SPARE_DESCRIPTORS = 300;
    private static final List<OpenConnections.Dialer> CLIENTS = List.of(
            Http1Connection::new,
            Http2Connection::new,
            Http2Connection::new,
            Http2Connection::new,
            Http2Connection::new,
            Http1Connection::new);

    /** The first is too large for the file cache. */
    private static final List<String> FILES = IntStream.range(0, 64)
            .mapToObj(number -> ("file " + number + "\n").repeat(number == 0 ? 20_000 : 3 * number))
            .toList();

    private static final List<String> ABANDONED = List.of("/never", "/page/never", "/files/0", "/backend/");

    private final AtomicLong sent = new AtomicLong();
    private final AtomicLong abandoned = new AtomicLong();

    private record Memory(long heap, long resident) {
        static Memory of(Testbed testbed, ServerUnderTest d2o) throws InterruptedException {
            d2o.rest(testbed.size(60, 0));
            return new Memory(d2o.liveHeapBytes(), d2o.residentBytes());
        }
    }

    @Override
    public String description() {
        return "Ruby, includes, proxy, files, aborts and reloads, with every reply checked; then beside clients that misbehave; then idle connections";
    }

    @Override
    public void run(Testbed testbed, Report report) throws Exception {
        try (var files = Scratch.create()) {
            for (int i = 0; i < FILES.size(); i++) files.write("" + i, FILES.get(i));
            soak(testbed, report, files);
            withstand(testbed, report, files);
            holdIdle(testbed, report, files, "HTTP/1.1", Http1Connection::new);
            holdIdle(testbed, report, files, "HTTP/2", Http2Connection::new);
        }
    }

    private void soak(Testbed testbed, Report report, Scratch files) throws Exception {
        int rounds = testbed.size(ROUNDS, 2);
        int perRound = testbed.size(1_000_000, 2_000);
        try (var backend = Nginx.start(BACKEND);
                var d2o = startWithFixedHeap(testbed, CONFIG.formatted(files.path(), backend.url("/")))) {
            List<Memory> after = new ArrayList<>();
            for (int round = 1; round <= rounds; round++) {
                long began = System.nanoTime();
                sendAndReload(d2o, (long) round * perRound, perRound);
                double seconds = (System.nanoTime() - began) / 1e9;
                after.add(Memory.of(testbed, d2o));
                report.note(
                        "%,10d requests, %,6.0f a second: heap %.1f MB, resident %.0f MB, %d descriptors",
                        sent.get(),
                        perRound / seconds,
                        after.getLast().heap() / 1e6,
                        after.getLast().resident() / 1e6,
                        d2o.descriptors());
            }
            report.note(
                    "%d reloads; %,d requests abandoned, and the right reply to every other", rounds, abandoned.get());
            Memory second = after.get(1);
            report.atMost(
                    "live heap, last round to second", (double) after.getLast().heap() / second.heap(), 1.1, "x");
            report.atMost(
                    "resident memory, last round to second",
                    (double) after.getLast().resident() / second.resident(),
                    1.1,
                    "x");
        }
    }

    /** The same checked load under a small heap, while other clients and a backend misbehave. */
    private void withstand(Testbed testbed, Report report, Scratch files) throws Exception {
        try (var backend = Nginx.start(BACKEND);
                var badClients = new MisbehavingClients();
                var d2o = testbed.d2o(
                        CONFIG.formatted(files.path(), backend.url("/"))
                                + badClients.paths().indent(6),
                        "-Xmx256m");
                CheckedConnection connection = new Http2Connection(port(d2o))) {
            var badRequests =
                    new FutureTask<>(() -> badClients.sendFor(Duration.ofSeconds(testbed.size(45, 2)), port(d2o)));
            Thread.ofPlatform().daemon().start(badRequests);
            long before = sent.get();
            var random = new SplittableRandom(before);
            while (!badRequests.isDone()) sendUntil(sent.get() + BATCH, connection, random);
            report.note(
                    "%,d right replies and no wrong one under -Xmx256m, beside %,d requests that misbehave",
                    sent.get() - before, badRequests.get());
        }
    }

    /** The reload comes early in its round, so that the old config is gone when memory is measured. */
    private void sendAndReload(ServerUnderTest d2o, long until, int count) throws Exception {
        List<FutureTask<Void>> clients = new ArrayList<>();
        for (OpenConnections.Dialer dialer : CLIENTS) {
            var random = new SplittableRandom(until + clients.size());
            clients.add(new FutureTask<>(() -> {
                try (CheckedConnection connection = dialer.dial(port(d2o))) {
                    sendUntil(until, connection, random);
                }
                return null;
            }));
            Thread.ofPlatform().daemon().start(clients.getLast());
        }
        while (sent.get() < until - count * 9L / 10 && clients.stream().noneMatch(FutureTask::isDone)) Thread.sleep(10);
        d2o.reload();
        try {
            for (FutureTask<Void> client : clients) client.get();
        } catch (ExecutionException e) {
            throw new IllegalStateException(e.getCause() + "\n" + d2o.log(), e);
        }
    }

    private void sendUntil(long until, CheckedConnection connection, RandomGenerator random) throws IOException {
        for (long first; (first = sent.getAndUpdate(count -> Math.min(count + BATCH, until))) < until; ) {
            List<CheckedRequest> requests = new ArrayList<>();
            for (long number = first; number < first + BATCH; number++) {
                if (random.nextInt(500) > 0) {
                    requests.add(request(number, random));
                } else {
                    connection.start(ABANDONED.get(random.nextInt(ABANDONED.size())) + "?" + number);
                    abandoned.incrementAndGet();
                }
            }
            connection.exchange(requests);
            connection.abandon();
        }
    }

    private static CheckedRequest request(long number, RandomGenerator random) {
        int perMille = random.nextInt(1000);
        if (perMille < 1) return file(0);
        if (perMille < 6) return CheckedRequest.get("/wait?" + number, "ruby " + number);
        if (perMille < 16)
            return CheckedRequest.get("/page/ruby?" + number, "ruby " + number + " and backend " + number);
        if (perMille < 46) return new CheckedRequest("/echo", "upload " + number, "upload " + number);
        if (perMille < 126) return CheckedRequest.get("/backend/?" + number, "backend " + number);
        if (perMille < 426) return file(random.nextInt(1, FILES.size()));
        return CheckedRequest.get("/ruby?" + number, "ruby " + number);
    }

    private static CheckedRequest file(int number) {
        return CheckedRequest.get("/files/" + number, FILES.get(number));
    }

    private static void holdIdle(
            Testbed testbed, Report report, Scratch files, String protocol, OpenConnections.Dialer dialer)
            throws IOException, InterruptedException {
        int count = (int) Math.min(testbed.size(50_000, 500), Platform.descriptorLimit() - SPARE_DESCRIPTORS);
        try (var d2o = startWithFixedHeap(testbed, IDLE_CONFIG.formatted(files.path()));
                var clients = new OpenConnections()) {
            clients.grow(1, dialer, port(d2o), file(1));
            Memory before = Memory.of(testbed, d2o);
            clients.grow(count - 1, dialer, port(d2o), file(1));
            Memory held = Memory.of(testbed, d2o);
            for (CheckedConnection connection : clients.connections()) connection.exchange(List.of(file(2)));
            report.note(
                    "%,d idle %s connections, all served again afterwards: each takes %,d bytes of heap and %,d outside it",
                    count,
                    protocol,
                    (held.heap() - before.heap()) / count,
                    (held.resident() - before.resident()) / count);
        }
    }

    private static ServerUnderTest startWithFixedHeap(Testbed testbed, String config) {
        return testbed.d2o(config, "-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch");
    }

    private static int port(ServerUnderTest d2o) {
        return URI.create(d2o.url("/")).getPort();
    }
}
