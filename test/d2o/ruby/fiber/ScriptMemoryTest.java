package d2o.ruby.fiber;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.HealthProbe;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.RedisServer;
import d2o.testing.Scratch;
import d2o.testing.ServerProcess;
import d2o.testing.Unchecked;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ordinary scripts under a heap of 256 MB. A request fails, never the process, and a healthy path is probed throughout. */
class ScriptMemoryTest {
    private static final int MEGABYTE = 1_000_000;

    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    /** The kernel accepts its connections, and nobody reads them. */
    @AutoClose
    private static final ServerSocket STALLED =
            Unchecked.get(() -> new ServerSocket(0, 4096, InetAddress.getLoopbackAddress()));

    @AutoClose
    private static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private static final ServerProcess SERVER = start();

    private final List<RawConnection> opened = new ArrayList<>();
    private HealthProbe probe;
    private int logStart;

    private static ServerProcess start() {
        FOLDER.write("megabyte", "x".repeat(MEGABYTE));
        FOLDER.write("page", "<p>Some words of a page.</p>\n".repeat(10_000));
        FOLDER.write("healthy", "x".repeat(100_000));
        String global = "ruby.client-left-timeout: 0\ntemp-buffer-limit: 500000000\nhttp1-request-io-timeout: 60";
        return new ServerProcess(
                        global, """
                /files: {file.dir: %s}
                /patient:
                  ruby.client-left-timeout: 600
                  mruby.handler: |
                    gate = Queue.new
                    started = 0
                    lambda do |env|
                      case env["QUERY_STRING"]
                      when "open" then gate.close
                      when "" then env.clear && (started += 1) && gate.pop
                      end
                      [200, {}, [started.to_s]]
                    end
                /values:
                  mruby.handler: |
                    redis = H2O::Redis.new(port: %d, command_timeout: 600)
                    lambda do |env|
                      if env["PATH_INFO"] == "/fill"
                        redis.set("large", H2O::Store.set("large", "x" * 900_000)).join
                        next [200, {}, [300.times.sum { redis.get("large").join.size + H2O::Store.get("large").size }.to_s]]
                      end
                      H2O::Store.incr(env["PATH_INFO"])
                      sleep 0.05 while H2O::Store.get(env["PATH_INFO"]) < 400
                      held =
                        case env["PATH_INFO"]
                        when "/store" then H2O::Store.get("large")
                        when "/redis" then redis.get("large").join
                        when "/redis-unread" then redis.get("large")
                        end
                      sleep 600
                      [200, {}, [held.to_s]]
                    end
                /subscriber:
                  mruby.handler: |
                    publisher = H2O::Redis.new(port: port = %d)
                    lambda do |env|
                      if env["PATH_INFO"] == "/publish"
                        sleep 0.05 while publisher.pubsub("numsub", "news").join.last < 40
                        next [200, {}, [100.times.count { publisher.publish("news", "x" * 100_000).join }.to_s]]
                      end
                      redis = H2O::Redis.new(port:)
                      stream = redis.subscribe("news").join
                      sleep 600
                      [200, {}, stream.shift]
                    ensure
                      redis&.disconnect
                    end
                /healthy:
                  mruby.handler: |
                    lambda do |env|
                      page = http_request("http://127.0.0.1:#{env["SERVER_PORT"]}/files/healthy").join[2].join
                      [200, {}, ["#{env["rack.input"].read.size} #{page.size}"]]
                    end
                /:
                  mruby.handler: |
                    require "uri"
                    stall = -> { http_request("http://127.0.0.1:%d/", timeout: 600).join }
                    lambda do |env|
                      input = env["rack.input"]
                      fetch = ->(name) { http_request("http://127.0.0.1:#{env["SERVER_PORT"]}/files/#{name}") }
                      result =
                        case env["PATH_INFO"]
                        when "/busy" then H2O::Native.busy_fibers
                        when "/read" then input.read.size
                        when "/json" then JSON.parse(input.read).size
                        when "/form" then URI.decode_www_form(input.read).size
                        when "/number" then input.read.to_i.odd?
                        when "/stream" then (1..).find { !input.read(65_536) }
                        when "/poll" then 150.times.sum { fetch["megabyte"].join[2].join.size }
                        when "/collect", "/collect-json"
                          text = +""
                          while (part = input.read(65_536)) do text << part end
                          env["PATH_INFO"] == "/collect" ? text.size : JSON.parse(text).size
                        when "/two-calls" then [fetch["megabyte"], stall.call]
                        when "/upload-and-wait" then [input.read, stall.call]
                        when "/page-and-wait" then [fetch["page"].join[2].join, stall.call]
                        when "/build-and-wait" then ["x" * 500_000, stall.call]
                        end
                      [200, {}, [result.to_s]]
                    end
                """.formatted(FOLDER.path(), REDIS.port(), REDIS.port(), STALLED.getLocalPort()))
                .whenReady();
    }

    @BeforeEach
    void startProbing() {
        logStart = SERVER.program().output().length();
        probe = new HealthProbe(
                Duration.ofMillis(50),
                () -> assertThat(SERVER.post("/healthy", new byte[100_000]).body())
                        .as(this::log)
                        .isEqualTo("100000 100000"));
    }

    @AfterEach
    void theProbeNeverFailed() {
        probe.stop();
        opened.forEach(RawConnection::reset);
        probe.close();
        Await.until("the Fibers to be free", () -> SERVER.get("/busy").body().equals("1"));
    }

    @ParameterizedTest
    @CsvSource({
        "/json, '{},', 18, 413",
        "/json, '{},', 3, 413",
        "/json, '[],', 18, 413",
        "/form, a&, 8, 413",
        "/json, 7, 10, 413",
        "/number, 7, 10, 413",
        "/collect-json, '{},', 6, 503",
        "/collect, x, 300, 503",
        "/read, x, 300, 413"
    })
    void oneUploadCannotFillTheHeap(String path, String unit, int megabytes, int status) {
        String text = unit.repeat(megabytes * MEGABYTE / unit.length());
        String body = path.contains("json") ? "[" + text + "0]" : text;
        assertThat(SERVER.post(path, body.getBytes(ISO_8859_1)).status())
                .as(this::log)
                .isEqualTo(status);
        Await.until(this::log, () -> log().contains(unit.equals("7") ? "digits" : "-Xmx"));
    }

    @Test
    void ordinaryJsonIsParsed() {
        String body = "[" + "{\"id\":12345,\"name\":\"A product with a name\",\"price\":1.5},".repeat(50_000) + "0]";
        assertThat(SERVER.post("/json", body.getBytes(ISO_8859_1)).body())
                .as(this::log)
                .isEqualTo("50001");
    }

    @Test
    void whatAScriptLetsGoOfDoesNotAddUp() {
        assertThat(SERVER.post("/stream", new byte[4000 * 65_536]).body())
                .as(this::log)
                .isEqualTo("4001");
        assertThat(SERVER.get("/poll").body()).as(this::log).isEqualTo("150000000");
    }

    @Test
    void bodiesOnDiskHaveABound() {
        try (var client = RawConnection.to(SERVER.port())) {
            client.send(ServerProcess.postHead("/stream", 600L * MEGABYTE));
            CompletableFuture.runAsync(
                    () -> IntStream.range(0, 600).forEach(_ -> client.send(new byte[MEGABYTE])),
                    Thread::startVirtualThread);
            assertThat(client.readReply().status()).isEqualTo(413);
        }
        Await.until(this::log, () -> log().contains("temp-buffer-limit"));
    }

    @ParameterizedTest
    @CsvSource({
        "/two-calls, 0, 700",
        "/upload-and-wait, 1000000, 300",
        "/page-and-wait, 0, 900",
        "/build-and-wait, 0, 600"
    })
    void requestsThatHoldMuchWhileTheyWaitAreRefused(String path, int bodyBytes, int requests) {
        for (int i = 0; i < requests; i++) {
            RawConnection client = open(path, bodyBytes);
            CompletableFuture.runAsync(() -> client.send(new byte[bodyBytes]), Thread::startVirtualThread);
            Unchecked.run(() -> Thread.sleep(3));
        }
        Await.until(this::log, () -> log().contains("-Xmx"));
    }

    /** All 400 are admitted while the heap is empty, and only then take their values. */
    @ParameterizedTest
    @ValueSource(strings = {"/store", "/redis", "/redis-unread"})
    void requestsThatHoldLargeValuesAreRefused(String source) {
        assertThat(SERVER.get("/values/fill").body()).as(this::log).isEqualTo("540000000");
        var replies = Stream.generate(() -> open("/values" + source, 0))
                .limit(400)
                .map(client ->
                        CompletableFuture.supplyAsync(() -> client.readReply().status(), Thread::startVirtualThread))
                .toArray(CompletableFuture<?>[]::new);
        assertThat(CompletableFuture.anyOf(replies).join()).as(this::log).isEqualTo(503);
        Await.until(this::log, () -> log().contains("-Xmx"));
    }

    @Test
    void subscribersThatFallBehindAreEnded() {
        var replies = Stream.generate(() -> open("/subscriber", 0))
                .limit(40)
                .map(client ->
                        CompletableFuture.supplyAsync(() -> client.readReply().status(), Thread::startVirtualThread))
                .toArray(CompletableFuture<?>[]::new);
        assertThat(SERVER.get("/subscriber/publish").body()).as(this::log).isEqualTo("100");
        assertThat(CompletableFuture.anyOf(replies).join()).as(this::log).isEqualTo(503);
    }

    @Test
    void uploadsThatAreStillArrivingTakeNothingFromTheOthers() {
        open("/read", 19 * MEGABYTE + 1000).send(new byte[19 * MEGABYTE]);
        for (int i = 0; i < 1600; i++) open("/read", 1000).send("x");

        List<RawConnection> honest =
                Stream.generate(() -> open("/read", 3 * MEGABYTE)).limit(20).toList();
        for (int part = 0; part < 10; part++) honest.forEach(client -> client.send(new byte[3 * MEGABYTE / 10]));
        assertThat(honest)
                .allSatisfy(client ->
                        assertThat(client.readReply().body()).as(this::log).isEqualTo("3000000"));
    }

    @Test
    void requestsWhoseClientsHaveLeftStillCount() {
        for (int i = 1; i <= 160; i++) {
            RawConnection client = RawConnection.to(SERVER.port());
            client.send(ServerProcess.head("/patient", "x-large: " + "x".repeat(390_000)));
            String started = Integer.toString(i);
            Await.until(
                    this::log,
                    () -> !log().isEmpty()
                            || SERVER.get("/patient?count").body().equals(started));
            client.reset();
        }
        Await.until(this::log, () -> log().contains("no room to keep its request"));
        SERVER.get("/patient?open");
    }

    @Test
    void anUploadHasALeastRate() {
        RawConnection client = open("/read", MEGABYTE);
        client.send(new byte[2000]);
        String trickle =
                "while printf x; do sleep 0.5; done | curl -s --noproxy '*' --http2-prior-knowledge -T . -w '%{http_code}' \"$0\"";
        try (var http2 = Programs.start("sh", "-c", trickle, "http://127.0.0.1:" + SERVER.port() + "/read")) {
            var reply = CompletableFuture.supplyAsync(client::readReply, Thread::startVirtualThread);
            Await.until("the refusal", () -> {
                if (!reply.isDone()) client.send("x");
                Thread.sleep(500);
                return reply.isDone();
            });
            assertThat(reply.join().status()).isEqualTo(408);
            http2.awaitOutput("408");
        }
    }

    private RawConnection open(String path, int bodyBytes) {
        RawConnection client = RawConnection.to(SERVER.port());
        opened.add(client);
        client.send(ServerProcess.postHead(path, bodyBytes));
        return client;
    }

    private String log() {
        return SERVER.program().output().substring(logStart).lines().distinct().collect(joining("\n"));
    }
}
