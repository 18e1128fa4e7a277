package d2o.ruby.gems;

import static d2o.testing.Protocol.H2C;
import static d2o.testing.Protocol.HTTP1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Chromium;
import d2o.testing.Curl;
import d2o.testing.Example;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Rails;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.ServerProcess;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Drives conf/examples/rails.conf in production mode. It is slow, so only {@code mvn test -Dtest=RailsExample} runs it. */
class RailsExample {
    private static final int WAITING = 30;
    private static final int PORT = Programs.freePort();
    private static final String TWO_WINDOWS = """
            <meta charset="utf-8">
            <body>
            <script>
              const pause = () => new Promise(go => setTimeout(go, 100));
              const notes = () => [...frames[1].document.querySelectorAll("#notes li")].map(note => note.textContent);
              const openWindow = () => new Promise(onload =>
                document.body.append(Object.assign(document.createElement("iframe"), { src: "/", onload })));
              onload = async () => {
                // One after the other, so that both have the same session.
                await openWindow();
                await openWindow();
                const form = frames[0].document.forms[0];
                form.elements.name.value = "Zoë";
                form.elements.text.value = "<b>hi</b>";
                // The other window may not have subscribed yet.
                while (notes().length == 0) {
                  await fetch(form.action, { method: "POST", body: new FormData(form) });
                  await pause();
                }
                const long = "é".repeat(100000);
                const data = JSON.stringify({ action: "post", text: long });
                frames[1].eval(`cable.send(JSON.stringify({ command: "message", identifier, data: ${JSON.stringify(data)} }))`);
                while (!notes().includes(`someone: ${long}`)) await pause();
                console.log(`result: ${notes()[0]}`);
              };
            </script>
            """;

    private static Scratch folder;
    private static MockBackend greetings;
    private static Programs.Running server;

    @BeforeAll
    static void start() {
        folder = Scratch.create();
        CountDownLatch allWaiting = new CountDownLatch(WAITING);
        greetings = MockBackend.start(connection -> {
            connection.readHead();
            allWaiting.countDown();
            allWaiting.await();
            connection.send("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nHi");
        });
        String yaml = Example.named("rails")
                .replacing("8080", PORT)
                .replacing("paths:\n", """
                        paths:
                              /test: {file.file: %s}
                              /lint: {rack.app: test/resources/gems/lint.ru}
                        """.formatted(folder.write("test.html", TWO_WINDOWS)))
                .yaml();
        Path config =
                folder.write("rails.conf", yaml + "shutdown-timeout: 600\nuser: " + System.getProperty("user.name"));
        ProcessBuilder command = Launcher.command("-c", "" + config).directory(Launcher.HOME.toFile());
        command.environment().putAll(Rails.environment());
        command.environment().put("GREETING_URL", greetings.url("/"));
        server = Programs.start(command);
        server.awaitOutput("is ready to serve requests");
    }

    /** An open cable must not hold up a stop. */
    @AfterAll
    static void stop() {
        try (var _ = folder;
                var _ = greetings;
                var d2o = server;
                var cable = openCable()) {
            d2o.signal("TERM");
            cable.awaitClose();
            assertThat(d2o.awaitExit()).isZero();
            assertThat(d2o.stderr()).doesNotContain("in request", "has not ended", "warning");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2C"})
    void aFormNeedsItsTokenAndEachVisitorHasASession(Protocol protocol) {
        String jar = "" + folder.resolve("cookies-" + protocol);
        String token = tokenFor(protocol, jar);
        assertThat(get(protocol, "/notes", "-b", jar, "-d", "name=Eve&text=a").status())
                .isEqualTo(422);
        Reply sent = get(protocol, "/notes", "-b", jar, "-c", jar, "-H", token, "-d", "name=%3CZo%C3%AB%3E&text=a");
        assertThat(sent.status()).isEqualTo(303);
        assertThat(sent.header("location")).isEqualTo(url("/"));
        assertThat(get(protocol, "/", "-b", jar).body()).contains("<h1>Hello, &lt;Zoë&gt;</h1>", "Your note was sent.");
        assertThat(get(protocol, "/").body()).contains("<h1>Hello, stranger</h1>");
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2C"})
    void filesGoUpAndDown(Protocol protocol) throws Exception {
        String jar = "" + folder.resolve("uploader-" + protocol);
        String content = "0123456789".repeat(500_000);
        String digest =
                HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(content.getBytes(UTF_8)));
        String token = tokenFor(protocol, jar);
        assertThat(get(protocol, "/file", "-b", jar, "-H", token, "-F", "file=@" + folder.write("big.txt", content))
                        .body())
                .isEqualTo("{\"name\":\"big.txt\",\"bytes\":5000000,\"sha256\":\"%s\"}", digest);
        Reply download = get(protocol, "/file");
        assertThat(download.body()).isEqualTo("Be kind, and keep it short.\n");
        assertThat(download.header("content-disposition")).startsWith("attachment; filename=\"rules.txt\"");
    }

    @Test
    void aLiveStreamArrivesWhileItIsWritten() {
        try (var client = RawConnection.to(PORT)) {
            client.send(ServerProcess.head("/countdown?from=600"));
            assertThat(client.readHead()).contains("text/event-stream");
            assertThat(client.readBytes(14)).asString().contains("data: 600");
        }
        assertThat(get(H2C, "/countdown?from=1").body()).isEqualTo("data: 1\n\ndata: 0\n\n");
    }

    @Test
    void waitingRequestsKeepTheirOwnCurrentAttributes() {
        List<RawConnection> clients = IntStream.range(0, WAITING)
                .mapToObj(_ -> RawConnection.to(PORT))
                .toList();
        for (int i = 0; i < WAITING; i++) clients.get(i).send(ServerProcess.head("/greeting?name=user" + i));
        for (int i = 0; i < WAITING; i++) {
            try (var client = clients.get(i)) {
                assertThat(client.readReply().body()).as(server::stderr).isEqualTo("Hi, user" + i);
            }
        }
    }

    @Test
    void actionCableCarriesNotesBetweenWindowsInChromium() {
        assertThat(Chromium.result(url("/test"))).isEqualTo("Zoë: <b>hi</b>");
    }

    /** Action Cable's pools and timers would otherwise keep each old Rails in memory. */
    @Test
    void aReloadEndsTheThreadsOfActionCable() {
        openCable().close();
        Await.until("the pools", () -> threads().contains("\"pool-"));
        server.signal("HUP");
        server.awaitOutput("(generation 2)");
        Await.until(RailsExample::threads, () -> !threads().contains("\"pool-"));
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2C"})
    void passesTheLintOfRack3(Protocol protocol) {
        Reply reply = get(protocol, "/lint/é", "-H", "x-name: Zoë", "--data-raw", "a\nbé");
        assertThat(reply.body()).as(server::stderr).isEqualTo("3a\nbé");
        assertThat(reply.headers("set-cookie")).containsExactly("a=1", "b=2");
        assertThat(get(protocol, "/lint", "-H", "host: [::1]", "-H", "transfer-encoding: chunked", "-d", "a")
                        .body())
                .isEqualTo("3a");
        assertThat(get(protocol, "/lint", "--head").status()).isEqualTo(200);
        assertThat(get(protocol, "/lint/stream").body()).isEqualTo("streamed");
        assertThat(get(protocol, "/lint/file").body()).contains("use Rack::Lint");
    }

    @Test
    void soDoesHijacking() {
        assertThat(get(HTTP1, "/lint/full").body()).as(server::stderr).isEqualTo("full");
        assertThat(get(HTTP1, "/lint/partial").body()).as(server::stderr).isEqualTo("partial");
    }

    @Nested
    class WithTheLibrariesOfThisRails extends EcosystemTest {
        @Override
        String prelude() {
            return "$LOAD_PATH.unshift(*'%s'.split(':').grep_v(%%r{/rack}))".formatted(Rails.loadPath());
        }
    }

    private static RawConnection openCable() {
        RawConnection cable = RawConnection.to(PORT);
        cable.send(ServerProcess.head(
                "/cable",
                "origin: http://site",
                "connection: upgrade",
                "upgrade: websocket",
                "sec-websocket-version: 13",
                "sec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA=="));
        assertThat(cable.readHead()).startsWith("HTTP/1.1 101 ");
        return cable;
    }

    private static String threads() {
        return Programs.run(System.getProperty("java.home") + "/bin/jcmd", "" + server.pid(), "Thread.print")
                .orFail();
    }

    /** Starts a session in the jar, and returns the header that proves a request to be its own. */
    private static String tokenFor(Protocol protocol, String jar) {
        String page = get(protocol, "/", "-c", jar).body();
        return "x-csrf-token: "
                + Pattern.compile("name=\"csrf-token\" content=\"(.+?)\"")
                        .matcher(page)
                        .results()
                        .findFirst()
                        .orElseThrow(() -> new AssertionError(page + server.stderr()))
                        .group(1);
    }

    private static Reply get(Protocol protocol, String path, String... arguments) {
        return Curl.get(protocol, url(path), arguments);
    }

    private static String url(String path) {
        return "http://127.0.0.1:" + PORT + path;
    }
}
