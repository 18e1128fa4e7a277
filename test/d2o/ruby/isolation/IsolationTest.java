package d2o.ruby.isolation;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.isolation.RandomScripts.Script;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Nothing crosses between requests, in a real process of each kind. {@code -Dd2o.seed=N} tries other scripts. */
@ParameterizedClass
@EnumSource
record IsolationTest(ScriptHost front) {
    private static final long SEED = Long.getLong("d2o.seed", 1);
    private static final List<Script> SCRIPTS = RandomScripts.generate(new Random(SEED));
    private static final Pattern MARKER = Pattern.compile("marker\\d+");
    private static final int CLIENTS = 8;

    private static final String APP = """
            require "monitor"
            LOCKS = { "mutex" => Mutex.new, "monitor" => Monitor.new }
            def owned?(lock) = lock.is_a?(Mutex) ? lock.owned? : lock.mon_owned?

            APP = lambda do |path|
              _, action, name, marker = path.split("/")
              lock = LOCKS[name]
              case action
              when "script" then SCRIPTS[name.to_i].(marker)
              when "abandon"
                lock.is_a?(Mutex) ? lock.lock : 2.times { lock.enter }
                raise "before the unlock"
              when "race"
                begin
                  Timeout.timeout(0.003) { lock.synchronize { sleep 0.001 } }
                rescue Timeout::Error
                  nil
                end
                "held: #{owned?(lock)}"
              when "take" then "held: #{owned?(lock)}, then #{lock.synchronize { owned?(lock) }}"
              end
            end
            """;

    private static Scratch folder;
    private static Programs.Running server;
    private static int port;

    @BeforeParameterizedClassInvocation
    static void start(ScriptHost front) throws IOException {
        folder = Scratch.create();
        folder.write("app.rb", RandomScripts.source(SCRIPTS) + APP);
        port = Programs.freePort();
        server = Programs.start(front.command(folder, port));
        Programs.awaitPort(port);
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        server.close();
        folder.close();
    }

    @Test
    void aRequestFindsItsOwnMarkerAndNeverAnothers() {
        int[] order =
                new Random(SEED).ints(4L * SCRIPTS.size(), 0, SCRIPTS.size()).toArray();
        // One after another, so that each reader gets the Fiber that its writer has just left; then side by side.
        try (var connection = RawConnection.to(port)) {
            for (int index = 0; index < SCRIPTS.size(); index++) check(connection, index, "marker0" + index);
        }
        sideBySide(order.length, (connection, number) -> check(connection, order[number], "marker1" + number));
    }

    @ParameterizedTest
    @ValueSource(strings = {"mutex", "monitor"})
    void aLockIsFreedWithItsRequest(String lock) {
        try (var connection = RawConnection.to(port)) {
            assertThat(get(connection, "/abandon/" + lock).status()).isEqualTo(500);
        }
        assertIsFree(lock);
    }

    @ParameterizedTest
    @ValueSource(strings = {"mutex", "monitor"})
    void aTimeoutLeavesNoLockHeld(String lock) {
        int requests = front == ScriptHost.HANDLER && lock.equals("mutex") ? 6000 : 200;
        sideBySide(
                requests,
                (connection, _) -> assertThat(text(connection, "/race/" + lock)).isEqualTo("held: false"));
        assertIsFree(lock);
    }

    private static void assertIsFree(String lock) {
        sideBySide(
                CLIENTS,
                (connection, _) -> assertThat(text(connection, "/take/" + lock)).isEqualTo("held: false, then true"));
    }

    private static void check(RawConnection connection, int index, String marker) {
        Script script = SCRIPTS.get(index);
        List<String> found =
                text(connection, "/script/" + index + "/" + marker).lines().toList();
        assertThat(found).hasSameSizeAs(script.reads());
        for (int line = 0; line < found.size(); line++) {
            var markers = assertThat(MARKER.matcher(found.get(line)).results().map(MatchResult::group))
                    .as("seed %d: %s in%n%s", SEED, script.reads().get(line).get(), script.source());
            if (script.mustShowMarker().get(line)) markers.containsOnly(marker);
            else markers.isSubsetOf(marker);
        }
    }

    private static void sideBySide(int requests, BiConsumer<RawConnection, Integer> request) {
        List<CompletableFuture<?>> clients = new ArrayList<>();
        try (var threads = Executors.newFixedThreadPool(CLIENTS)) {
            for (int client = 0; client < CLIENTS; client++) {
                int first = client;
                clients.add(CompletableFuture.runAsync(
                        () -> {
                            try (var connection = RawConnection.to(port)) {
                                for (int number = first; number < requests; number += CLIENTS)
                                    request.accept(connection, number);
                            }
                        },
                        threads));
            }
        }
        clients.forEach(CompletableFuture::join);
    }

    private static String text(RawConnection connection, String path) {
        Reply reply = get(connection, path);
        assertThat(reply.status()).as(server::output).isEqualTo(200);
        return reply.body();
    }

    private static Reply get(RawConnection connection, String path) {
        connection.send("GET " + path + " HTTP/1.1\r\nhost: a\r\n\r\n");
        return connection.readReply();
    }
}
