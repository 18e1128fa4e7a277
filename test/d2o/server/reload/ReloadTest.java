package d2o.server.reload;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.api.Response;
import d2o.api.WebClient;
import d2o.config.ConfigError;
import d2o.server.ProbeServer;
import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.EveryProtocol;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import d2o.tls.SelfSignedKeys;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ReloadTest {
    @AutoClose
    private final Scratch folder = Scratch.create();

    @EveryProtocol
    void theOldConfigServesWhileTheNewOneLoadsAndThenDrains(Protocol protocol) {
        try (var server = TestServer.withPaths(script("old", ""))) {
            var waiting = server.getAsync(protocol, "/wait");
            var endless = server.getAsync(protocol, "/endless");
            awaitFile("wait-began");
            awaitFile("endless-began");
            var reload = CompletableFuture.runAsync(
                    () -> server.reloadWithPaths("", script("new", "touch['loading']; await['loaded']")),
                    Thread::startVirtualThread);
            awaitFile("loading");
            assertThat(server.get(protocol, "/").body()).isEqualTo("old 1");

            folder.write("loaded", "");
            reload.join();
            assertThat(server.get(protocol, "/").body()).as("the store's count").isEqualTo("new 2");
            folder.write("answer", "");
            assertThat(waiting.join().body()).isEqualTo("old 3");
            assertThat(endless).isNotDone();
            folder.write("enough", "");
            assertThat(endless.join().exitCode()).isZero();
            assertThat(server.errorLog()).isEmpty();
        }
    }

    @EveryProtocol
    void anEndlessStreamIsCutAtTheDeadline(Protocol protocol) {
        try (var server = TestServer.withPaths(script("old", ""))) {
            var endless = server.getAsync(protocol, "/endless");
            awaitFile("endless-began");
            server.reloadWithPaths("shutdown-timeout: 0.1", named("new"));
            assertThat(endless.join().exitCode()).isNotZero();
            server.awaitLog("ending the old config's requests that did not finish in time: 1");
            assertThat(server.get(protocol, "/").header("location")).isEqualTo("/new/");
        }
    }

    @Test
    void anHttp2ConnectionMovesOnAndLosesOnlyItsOldStream() throws Exception {
        try (var server = TestServer.withPaths(script("old", ""));
                var client = WebClient.builder().http2(true).build()) {
            Response endless = client.get(server.url(HTTP1, "/endless"));
            server.reloadWithPaths("shutdown-timeout: 0.1", named("new"));
            assertThatThrownBy(endless::text).isInstanceOf(IOException.class);
            assertThat(client.get(server.url(HTTP1, "/")).header("location")).hasValue("/new/");
            assertThat(server.server().platform().counters().snapshot()).containsEntry("num-sessions", 1L);
        }
    }

    @Test
    void whatAHandlerDoesAfterItsResponseMayStillFinish() {
        try (var server = TestServer.withPaths(script("old", ""))) {
            assertThat(server.get(HTTP1, "/close").body()).isEqualTo("all");
            server.reloadWithPaths("", named("new"));
            server.get(HTTP1, "/");
            folder.write("may-close", "");
            awaitFile("closed");
        }
    }

    @Test
    void aBrokenConfigChangesNothing() {
        int port = Programs.freePort();
        String another = "listen: {host: 127.0.0.1, port: " + port + "}";
        try (var server = TestServer.withPaths(named("old"));
                var busy = TestServer.withPaths(named("busy"))) {
            assertThatThrownBy(() -> server.reloadWithPaths(another, script("new", "raise 'broken'")))
                    .isInstanceOf(ConfigError.class)
                    .hasMessageContaining("broken");
            assertThatThrownBy(() -> server.reloadWithPaths(
                            another + "\nlisten: {host: 127.0.0.1, port: " + busy.port() + "}", named("new")))
                    .hasMessageContaining("Address already in use");
            assertThat(Programs.isListening(port)).isFalse();
            assertThat(server.get(Protocol.H2, "/").header("location")).isEqualTo("/old/");
            assertThat(server.server().generation()).isEqualTo(1);
        }
    }

    @Test
    void listenersComeAndGoAndConnectionsFollowThoseThatStay() {
        int going = Programs.freePort();
        int coming = Programs.freePort();
        try (var server = TestServer.withPaths("listen: {host: 127.0.0.1, port: " + going + "}", named("old"));
                var staying = RawConnection.to(server.port());
                var leaving = RawConnection.to(going)) {
            int port = server.port();
            assertThat(ask(staying).header("location")).isEqualTo("/old/");
            assertThat(ask(leaving).header("location")).isEqualTo("/old/");
            server.reloadWithPaths("listen: {host: 127.0.0.1, port: " + coming + "}", named("new"));
            assertThat(server.port()).isEqualTo(port);
            assertThat(ask(staying).header("location")).isEqualTo("/new/");
            assertThat(leaving.isClosedByPeer()).isTrue();
            assertThat(Programs.isListening(going)).isFalse();
            assertThat(Curl.get(HTTP1, "http://127.0.0.1:" + coming).header("location"))
                    .isEqualTo("/new/");
        }
    }

    @Test
    void anOpenConnectionDoesNotGetPastANewDemandForCertificates() throws Exception {
        var files = Certificates.localhost();
        String pair = "certificate-file: %s, key-file: %s".formatted(files.certificate(), files.key());
        String hosts = "\nnum-threads: 1\nhosts: {a: {paths: {/: {redirect: /}}}}";
        try (var server = TestServer.withConfig(SelfSignedKeys.listen(0, pair) + hosts);
                var client = WebClient.builder().trust(files.ca()).build()) {
            String url = "https://127.0.0.1:" + server.port();
            client.get(url).text();
            server.reloadWithConfig(SelfSignedKeys.listen(0, pair + ", client-ca-file: " + files.ca()) + hosts);
            assertThatThrownBy(() -> client.get(url)).isInstanceOf(IOException.class);
        }
    }

    @Test
    void aUnixSocketStaysOpenAndTakesItsNewMode() throws Exception {
        Path socket = folder.resolve("s");
        String me = System.getProperty("user.name");
        String listen = "listen: {type: unix, port: " + socket + ", owner: " + me + ", permission: %s}";
        try (var server = TestServer.withPaths(listen.formatted(600), named("old"))) {
            var done = new AtomicBoolean();
            var polls = new AtomicInteger();
            var polling = new FutureTask<>(() -> {
                while (!done.get()) {
                    SocketChannel.open(UnixDomainSocketAddress.of(socket)).close();
                    polls.incrementAndGet();
                    Thread.sleep(1);
                }
                return true;
            });
            Thread.startVirtualThread(polling);
            for (int i = 0; i < 5; i++) {
                int before = polls.get();
                Await.until("a poll", () -> polls.get() > before || polling.isDone());
                server.reloadWithPaths(listen.formatted(660), named("new"));
            }
            done.set(true);
            assertThat(polling.get()).isTrue();
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(socket)))
                    .isEqualTo("rw-rw----");
            assertThat(Files.getOwner(socket).getName()).isEqualTo(me);
        }
    }

    @Test
    void accessLogsAreReopened() throws IOException {
        Path log = folder.resolve("access.log");
        String global = "access-log: {path: " + log + ", format: '%U'}";
        try (var server = TestServer.withPaths(global, named("a"))) {
            server.get(HTTP1, "/before");
            Files.move(log, folder.resolve("rotated"));
            server.reloadWithPaths(global, named("a"));
            server.get(HTTP1, "/after");
        }
        assertThat(folder.resolve("rotated")).hasContent("/before");
        assertThat(log).hasContent("/after");
    }

    @Test
    void limitsChangeButLoopsDoNot() {
        try (var server = TestServer.withPaths(named("a"))) {
            server.reloadWithPaths("num-threads: 2\nio-backend: nio\nmax-connections: 7", named("a"));
            assertThat(server.errorLog().lines())
                    .containsExactly(
                            "num-threads has changed, which takes a restart",
                            "io-backend has changed, which takes a restart");
            assertThat(server.server().platform().loops()).hasSize(1);
            assertThat(server.server().platform().counters().snapshot())
                    .containsEntry("max-connections", 7L)
                    .containsEntry("generation", 2L);
        }
    }

    private static String named(String name) {
        return "/: {redirect: /" + name + "/}";
    }

    /** It tells the test how far it is, and waits for the test, through files. */
    private String script(String name, String whileLoading) {
        return """
                /:
                  mruby.handler: |
                    touch = ->(file) { File.write("%1$s/#{file}", "") }
                    await = ->(file) { sleep 0.01 until File.exist?("%1$s/#{file}") }
                    %2$s
                    stream = Object.new
                    stream.define_singleton_method(:each) do |&out|
                      out.call("first")
                      touch["endless-began"]
                      await["enough"]
                    end
                    closing = ["all"]
                    closing.define_singleton_method(:close) { await["may-close"]; touch["closed"] }
                    lambda do |env|
                      next [200, {}, stream] if env["PATH_INFO"] == "/endless"
                      next [200, {}, closing] if env["PATH_INFO"] == "/close"
                      (touch["wait-began"]; await["answer"]) if env["PATH_INFO"] == "/wait"
                      [200, {}, ["%3$s #{H2O::Store.incr("count")}"]]
                    end
                """.formatted(folder.path(), whileLoading, name);
    }

    private void awaitFile(String name) {
        Await.until(name, () -> Files.exists(folder.resolve(name)));
    }

    private static Reply ask(RawConnection connection) {
        connection.send(ProbeServer.get("/", "a"));
        return connection.readReply();
    }
}
