package d2o.ruby.fiber;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.RawConnection;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The trouble of one handler or one client stays its own, with default settings and a small heap. */
class SchedulingTest {
    private static final String APP = """
            members = []
            lock = Mutex.new
            ok = ->(text) { [200, {}, [text.to_s]] }
            flag = ->(name) { File.write("FOLDER/#{name}", "") }
            flagged = ->(name) { File.exist?("FOLDER/#{name}") }
            fib = ->(n) { n < 2 ? n : fib[n - 1] + fib[n - 2] }
            compute = lambda do |name|
              flag["#{name}-begun"]
              fib[15] until flagged[name]
              ok["computed"]
            end
            slow = /\\A(\\w+\\s?)*\\z/
            text = "#{"a" * 40}!"
            matches = {
              "operator" => -> { slow =~ text }, "gsub" => -> { text.gsub(slow, "") },
              "split" => -> { text.split(slow) }, "scanner" => -> { StringScanner.new(text).scan(slow) },
              "predicate" => -> { slow.match?(text) }, "scan" => -> { text.scan(slow) },
              "prefix" => -> { text.start_with?(slow) }, "offloaded" => -> { H2O.offload { text.sub(slow, "") } },
              "quadratic" => -> { ("#{" " * 5000}x" * 2000).match?(/\\s+\\d/) }
            }
            require "strscan"

            lambda do |env|
              query = env["QUERY_STRING"]
              case env["PATH_INFO"]
              when "/idle" then H2O::EventStream.open { sleep }
              when "/stalled" then H2O.cancel_if_client_leaves || http_request("BACKEND").join
              when "/tasks"
                gate = Queue.new
                started = 0
                begin
                  loop { task { gate.pop }; started += 1 }
                rescue H2O::Overloaded
                  H2O::EventStream.open("x-started" => started.to_s) do |events|
                    events.comment
                    sleep
                  ensure
                    gate.close
                  end
                end
              when "/busy" then ok[H2O::Native.busy_fibers]
              when "/match"
                Regexp.timeout = env["HTTP_LIMIT"]&.to_f
                ok[matches.fetch(query).call]
              when "/compute"
                $half_done = true
                compute[query].tap { $half_done = false }
              when "/compute-in-stream"
                H2O::EventStream.open do
                  $half_done = true
                  compute[query]
                  $half_done = false
                  Queue.new.pop
                end
              when "/offload" then H2O.offload { compute[query] }
              when "/state" then ok[$half_done]
              when "/echo" then H2O::WebSocket.accept(env) { |socket| socket.each { |message| socket.write(message) } }
              when "/room"
                H2O::WebSocket.accept(env) do |socket|
                  lock.synchronize { members << socket }
                  socket.each { |message| lock.synchronize { members.each { _1.write(message) } } }
                ensure
                  lock.synchronize { members.delete(socket) }
                end
              when "/listen"
                H2O::EventStream.open do |events|
                  lock.synchronize { members << events }
                  events.write("r" * (20 << 20)) if query == "replay"
                  sleep
                ensure
                  lock.synchronize { members.delete(events) }
                end
              when "/publish" then ok[lock.synchronize { members.each { _1.write("x" * 50_000) }.size }]
              when "/members" then ok[lock.synchronize { members.size }]
              else ok["hello"]
              end
            end
            """;

    private static final String CONFIG = """
            listen: {host: 127.0.0.1, port: PORT, sndbuf: 131072}
            num-threads: 1
            send-timeout: 0
            ruby.timeout: 120
            hosts:
              default:
                paths:
                  /: {file.dir: FOLDER}
                  /guarded:
                    mruby.handler: acl { deny { user_agent == "crawler" } }
                    file.dir: FOLDER
                  /edge: {mruby.handler-file: FOLDER/app.rb}
                  /edge-neighbour: {mruby.handler-file: FOLDER/app.rb}
                  /rack: {rack.app: FOLDER/config.ru}
                  /rack-neighbour: {rack.app: FOLDER/config.ru}
                  /edge-brief: {ruby.timeout: 3, mruby.handler-file: FOLDER/app.rb}
                  /rack-brief: {ruby.timeout: 3, rack.app: FOLDER/config.ru}
                  /chat: {rack.app: %s/conf/examples/chat/config.ru}
            """.formatted(Launcher.HOME);

    private static final int MORE_THAN_ALL_FIBERS = 1400;
    private static final int TEXT = 0x81;

    @AutoClose
    static final MockBackend STALLED = MockBackend.start(MockBackend.Connection::awaitClose);

    @AutoClose
    static final SingleLoopProcess SERVER = new SingleLoopProcess(
            "d2o.conf",
            Map.of(
                    "d2o.conf",
                    CONFIG,
                    "app.rb",
                    APP.replace("BACKEND", STALLED.url("/")),
                    "config.ru",
                    "run eval(File.read('FOLDER/app.rb'), binding, 'app.rb')"));

    @AfterEach
    void everyFiberComesFree() {
        assertThat(SERVER.log()).doesNotContain("OutOf", "Exception");
        SERVER.reset();
        for (String path : List.of("/edge", "/rack"))
            Await.until("idle Fibers", () -> SERVER.get(path + "/busy").body().equals("1"));
        SERVER.reset();
    }

    @ParameterizedTest
    @CsvSource({"/edge, /idle", "/edge, /stalled", "/rack, /idle"})
    void oneHandlerCannotTakeAllFibers(String handler, String path) {
        for (int i = 0; i < MORE_THAN_ALL_FIBERS; i++) {
            SERVER.ask(handler + path);
            if (i % 100 == 0) assertServesNeighboursOf(handler);
        }
        SERVER.awaitLog("the last are kept for other handlers (ruby.max-fibers)");
        assertServesNeighboursOf(handler);
        assertThat(Integer.parseInt(SERVER.get(handler + "-neighbour/busy").body()))
                .isGreaterThan(1000);
    }

    @Test
    void tasksCountTowardsTheirHandler() {
        String started = SERVER.ask("/edge/tasks").readHeadReply().header("x-started");
        assertThat(Integer.parseInt(started)).isGreaterThan(1000);
        assertServesNeighboursOf("/edge");
        assertThat(SERVER.get("/edge/").status()).isEqualTo(503);
    }

    @Test
    void oneContentCallbackOfTrusterdCannotTakeAllFibers() {
        try (var trusterd = new SingleLoopProcess("server.rb", Map.of("server.rb", """
                s = HTTP2::Server.new(port: PORT, server_host: "127.0.0.1", tls: false, callback: true,
                                      document_root: "FOLDER")
                s.set_map_to_storage_cb do
                  s.location("^/idle$") { s.set_content_cb { H2O.cancel_if_client_leaves || sleep } }
                  s.location("^/ping$") { s.set_content_cb { s.rputs "pong" } }
                end
                s.run
                """))) {
            for (int i = 0; i < MORE_THAN_ALL_FIBERS; i++) trusterd.ask("/idle");
            trusterd.awaitLog("the last are kept for other handlers");
            trusterd.assertServesFile("/file.txt");
            assertThat(trusterd.get("/ping").body()).isEqualTo("pong");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/edge/match?gsub", "/rack/match?operator"})
    void aMatchIsStoppedAfterASecond(String target) {
        assertThat(SERVER.get(target).status()).isEqualTo(500);
        SERVER.awaitLog("a Regexp match was stopped after 1 s; Regexp.timeout = SECONDS changes that limit");
        SERVER.awaitLog("(Regexp::TimeoutError)");
        assertThat(SERVER.log()).containsPattern("app.rb:\\d+.*GET site/.*a Regexp match");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"operator", "predicate", "gsub", "scan", "split", "prefix", "scanner", "quadratic", "offloaded"})
    void regexpTimeoutHoldsForEveryKindOfMatch(String kind) {
        assertThat(SERVER.ask("/edge/match?" + kind, "limit: 0.05").readReply().status())
                .isEqualTo(500);
        SERVER.awaitLog("(Regexp::TimeoutError)");
        assertThat(SERVER.log()).doesNotContain("after 1 s");
        assertServesNeighboursOf("/edge");
    }

    @Test
    void filesAreServedWhileAScriptComputesAndItStaysAtomic() {
        RawConnection computing = SERVER.ask("/edge/compute?atomic");
        SERVER.awaitFlag("atomic-begun");
        RawConnection queued = SERVER.ask("/edge-neighbour/state");
        // By this time, a request that waits for a Fiber would have been refused.
        SERVER.awaitLog("has held its runtime for a second");
        for (int i = 0; i < 100; i++) SERVER.assertServesFile("/file.txt");
        SERVER.flag("atomic");
        assertThat(computing.readReply().body()).isEqualTo("computed");
        assertThat(queued.readReply().body()).isEqualTo("false");
    }

    @Test
    void aClientThatLeavesDoesNotCutAComputationShort() {
        RawConnection leaving = SERVER.ask("/edge/compute-in-stream?left");
        SERVER.awaitFlag("left-begun");
        leaving.readHead();
        leaving.reset();
        for (int i = 0; i < 20; i++) SERVER.assertServesFile("/file.txt");
        SERVER.flag("left");
        assertThat(SERVER.get("/edge/state").body()).isEqualTo("false");
    }

    @Test
    void theQueueBehindAScriptIsBoundedAndOtherHandlersGoFirst() {
        RawConnection computing = SERVER.ask("/edge/compute?first");
        SERVER.awaitFlag("first-begun");
        SERVER.assertServesFile("/file.txt");
        RawConnection next = SERVER.ask("/edge/compute?second");
        for (int i = 0; i < 4200; i++) {
            SERVER.ask("/edge/");
            if (i % 200 == 0) SERVER.assertServesFile("/file.txt");
        }
        SERVER.awaitLog("too much is waiting for a script that computes");
        RawConnection neighbour = SERVER.ask("/guarded/file.txt");
        SERVER.assertServesFile("/file.txt");
        SERVER.flag("first");
        assertThat(computing.readReply().status()).isEqualTo(200);
        assertThat(neighbour.readReply().body()).isEqualTo("a file");
        SERVER.flag("second");
        assertThat(next.readReply().status()).isEqualTo(200);
    }

    @Test
    void rackRequestsAreServedWhileOthersComputeOnEveryCore() {
        List<RawConnection> computing = new ArrayList<>();
        for (int i = 0; i <= Runtime.getRuntime().availableProcessors(); i++) {
            computing.add(SERVER.ask("/rack/compute?core" + i));
            SERVER.awaitFlag("core" + i + "-begun");
        }
        assertServesNeighboursOf("/rack");
        for (int i = 0; i < computing.size(); i++) SERVER.flag("core" + i);
        assertThat(computing).allMatch(client -> client.readReply().status() == 200);
    }

    @Test
    void aPausedProcessTimesNobodyOut() throws InterruptedException {
        List<RawConnection> clients = List.of(
                SERVER.ask("/rack-brief/offload?paused0"),
                SERVER.ask("/rack-brief/compute?paused1"),
                SERVER.ask("/edge-brief/compute?paused2"));
        for (int i = 0; i < clients.size(); i++) SERVER.awaitFlag("paused" + i + "-begun");
        SERVER.assertServesFile("/file.txt");
        SERVER.signal("STOP");
        Thread.sleep(Duration.ofMillis(3200));
        SERVER.signal("CONT");
        Thread.sleep(Duration.ofMillis(300)); // The watchdog gets its look at them.
        for (int i = 0; i < clients.size(); i++) SERVER.flag("paused" + i);
        assertThat(clients.stream().map(client -> client.readReply().body())).containsOnly("computed");
    }

    @ParameterizedTest
    @CsvSource({
        "/edge, 129, 1000000, 900000", // An unfinished frame.
        "/edge, 1, 900000, 900000", // An unfinished message.
        "/edge, 129, 1000000, 1000000", // An echo that is never read.
        "/rack, 129, 1000000, 1000000"
    })
    void theWebSocketsThatHoldTheMostAreDropped(String handler, int head, int declared, int sent) {
        RawConnection bystander = openSocket(handler + "/echo");
        for (int i = 0; i < 240; i++) {
            RawConnection client = openSocket(handler + "/echo");
            try {
                send(client, head, declared, sent);
            } catch (UncheckedIOException dropped) {
                // That is the server's right.
            }
            send(bystander, TEXT, 200, 200);
            assertThat(readFrame(bystander)).hasSize(200);
        }
        assertThat(Integer.parseInt(SERVER.get(handler + "/busy").body())).isLessThan(120);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/chat", "/edge/room", "/rack/room"})
    void aMemberWhoStopsReadingHoldsUpNobody(String room) {
        RawConnection stalled = openSocket(room);
        send(stalled, TEXT, 200, 200);
        readFrame(stalled);
        RawConnection speaker = openSocket(room);
        for (int i = 0; i < 3000; i++) {
            send(speaker, TEXT, 4000, 4000);
            assertThat(readFrame(speaker)).hasSize(4000);
        }
        SERVER.awaitLog("dropped a client that fell more than 8 MiB behind a broadcast");
        assertThat(stalled.readToEnd().length()).isLessThan(8 << 20);
    }

    @ParameterizedTest
    @CsvSource({"/edge, ''", "/rack, ''", "/edge, replay"})
    void aListenerWhoStopsReadingHoldsUpNobody(String handler, String query) {
        RawConnection stalled = SERVER.ask(handler + "/listen?" + query);
        Await.until("one member", () -> SERVER.get(handler + "/members").body().equals("1"));
        RawConnection listener = SERVER.ask(handler + "/listen");
        Await.until("two members", () -> SERVER.get(handler + "/members").body().equals("2"));
        for (int i = 0; i < 250; i++) {
            assertThat(SERVER.get(handler + "/publish").status()).isEqualTo(200);
            if (i == 0) listener.readHead();
            assertThat(new String(listener.readBytes(50_000), ISO_8859_1)).contains("data: xxx");
        }
        SERVER.awaitLog("dropped a client that fell more than 8 MiB behind a broadcast");
        Await.until("one member", () -> SERVER.get(handler + "/members").body().equals("1"));
        assertThat(stalled.readToEnd()).doesNotEndWith("0\r\n\r\n");
    }

    private static void assertServesNeighboursOf(String handler) {
        assertThat(SERVER.get(handler + "-neighbour/").body()).isEqualTo("hello");
        SERVER.assertServesFile("/guarded/file.txt");
    }

    private static RawConnection openSocket(String path) {
        RawConnection client = SERVER.ask(
                path,
                "connection: upgrade",
                "upgrade: websocket",
                "sec-websocket-version: 13",
                "sec-websocket-key: dGhlIHNhbXBsZSBub25jZQ==");
        assertThat(client.readReply().status()).as(SERVER::log).isEqualTo(101);
        return client;
    }

    /** Sends a frame of over 125 zeros, or the start of one, with a mask of zeros. */
    private static void send(RawConnection client, int head, int declared, int sent) {
        ByteBuffer frame =
                ByteBuffer.allocate((declared > 0xffff ? 14 : 8) + sent).put((byte) head);
        if (declared > 0xffff) frame.put((byte) 0xff).putLong(declared);
        else frame.put((byte) 0xfe).putChar((char) declared);
        client.send(frame.array());
    }

    /** The next text frame, of 126 to 65,535 bytes. */
    private static byte[] readFrame(RawConnection client) {
        while ((client.readBytes(2)[0] & 0xff) != TEXT) {} // A ping has no more than those two bytes.
        return client.readBytes(ByteBuffer.wrap(client.readBytes(2)).getChar());
    }
}
