package bench.scenario;

import bench.Report;
import bench.Rig;
import bench.Scenario;
import bench.Subject;
import bench.client.Ask;
import bench.client.Crowd;
import bench.client.Http1Line;
import bench.client.Http2Line;
import bench.client.Line;
import bench.client.Troublemakers;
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
    private static final List<Crowd.Dialer> CLIENTS =
            List.of(Http1Line::new, Http2Line::new, Http2Line::new, Http2Line::new, Http2Line::new, Http1Line::new);

    /** The first is too large for the file cache. */
    private static final List<String> FILES = IntStream.range(0, 64)
            .mapToObj(number -> ("file " + number + "\n").repeat(number == 0 ? 20_000 : 3 * number))
            .toList();

    private static final List<String> ABANDONED = List.of("/never", "/page/never", "/files/0", "/backend/");

    private final AtomicLong sent = new AtomicLong();
    private final AtomicLong abandoned = new AtomicLong();

    private record Memory(long heap, long resident) {
        static Memory of(Rig rig, Subject d2o) throws InterruptedException {
            d2o.rest(rig.size(60, 0));
            return new Memory(d2o.liveHeapBytes(), d2o.residentBytes());
        }
    }

    @Override
    public String description() {
        return "Ruby, includes, proxy, files, aborts and reloads, with every reply checked; then beside clients that misbehave; then idle connections";
    }

    @Override
    public void run(Rig rig, Report report) throws Exception {
        try (var files = Scratch.create()) {
            for (int i = 0; i < FILES.size(); i++) files.write("" + i, FILES.get(i));
            soak(rig, report, files);
            withstand(rig, report, files);
            holdIdle(rig, report, files, "HTTP/1.1", Http1Line::new);
            holdIdle(rig, report, files, "HTTP/2", Http2Line::new);
        }
    }

    private void soak(Rig rig, Report report, Scratch files) throws Exception {
        int rounds = rig.size(ROUNDS, 2);
        int perRound = rig.size(1_000_000, 2_000);
        try (var backend = Nginx.start(BACKEND);
                var d2o = startWithFixedHeap(rig, CONFIG.formatted(files.path(), backend.url("/")))) {
            List<Memory> after = new ArrayList<>();
            for (int round = 1; round <= rounds; round++) {
                long began = System.nanoTime();
                sendAndReload(d2o, (long) round * perRound, perRound);
                double seconds = (System.nanoTime() - began) / 1e9;
                after.add(Memory.of(rig, d2o));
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
    private void withstand(Rig rig, Report report, Scratch files) throws Exception {
        try (var backend = Nginx.start(BACKEND);
                var trouble = new Troublemakers();
                var d2o = rig.d2o(
                        CONFIG.formatted(files.path(), backend.url("/"))
                                + trouble.paths().indent(6),
                        "-Xmx256m");
                Line line = new Http2Line(port(d2o))) {
            var troubled = new FutureTask<>(() -> trouble.sendFor(Duration.ofSeconds(rig.size(45, 2)), port(d2o)));
            Thread.ofPlatform().daemon().start(troubled);
            long before = sent.get();
            var random = new SplittableRandom(before);
            while (!troubled.isDone()) sendUntil(sent.get() + BATCH, line, random);
            report.note(
                    "%,d right replies and no wrong one under -Xmx256m, beside %,d requests that misbehave",
                    sent.get() - before, troubled.get());
        }
    }

    /** The reload comes early in its round, so that the old config is gone when memory is measured. */
    private void sendAndReload(Subject d2o, long until, int count) throws Exception {
        List<FutureTask<Void>> clients = new ArrayList<>();
        for (Crowd.Dialer dialer : CLIENTS) {
            var random = new SplittableRandom(until + clients.size());
            clients.add(new FutureTask<>(() -> {
                try (Line line = dialer.dial(port(d2o))) {
                    sendUntil(until, line, random);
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

    private void sendUntil(long until, Line line, RandomGenerator random) throws IOException {
        for (long first; (first = sent.getAndUpdate(count -> Math.min(count + BATCH, until))) < until; ) {
            List<Ask> asks = new ArrayList<>();
            for (long number = first; number < first + BATCH; number++) {
                if (random.nextInt(500) > 0) {
                    asks.add(ask(number, random));
                } else {
                    line.start(ABANDONED.get(random.nextInt(ABANDONED.size())) + "?" + number);
                    abandoned.incrementAndGet();
                }
            }
            line.exchange(asks);
            line.abandon();
        }
    }

    private static Ask ask(long number, RandomGenerator random) {
        int perMille = random.nextInt(1000);
        if (perMille < 1) return file(0);
        if (perMille < 6) return Ask.get("/wait?" + number, "ruby " + number);
        if (perMille < 16) return Ask.get("/page/ruby?" + number, "ruby " + number + " and backend " + number);
        if (perMille < 46) return new Ask("/echo", "upload " + number, "upload " + number);
        if (perMille < 126) return Ask.get("/backend/?" + number, "backend " + number);
        if (perMille < 426) return file(random.nextInt(1, FILES.size()));
        return Ask.get("/ruby?" + number, "ruby " + number);
    }

    private static Ask file(int number) {
        return Ask.get("/files/" + number, FILES.get(number));
    }

    private static void holdIdle(Rig rig, Report report, Scratch files, String protocol, Crowd.Dialer dialer)
            throws IOException, InterruptedException {
        int count = (int) Math.min(rig.size(50_000, 500), Platform.descriptorLimit() - SPARE_DESCRIPTORS);
        try (var d2o = startWithFixedHeap(rig, IDLE_CONFIG.formatted(files.path()));
                var crowd = new Crowd()) {
            crowd.grow(1, dialer, port(d2o), file(1));
            Memory before = Memory.of(rig, d2o);
            crowd.grow(count - 1, dialer, port(d2o), file(1));
            Memory held = Memory.of(rig, d2o);
            for (Line line : crowd.lines()) line.exchange(List.of(file(2)));
            report.note(
                    "%,d idle %s connections, all served again afterwards: each takes %,d bytes of heap and %,d outside it",
                    count,
                    protocol,
                    (held.heap() - before.heap()) / count,
                    (held.resident() - before.resident()) / count);
        }
    }

    private static Subject startWithFixedHeap(Rig rig, String config) {
        return rig.d2o(config, "-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch");
    }

    private static int port(Subject d2o) {
        return URI.create(d2o.url("/")).getPort();
    }
}
