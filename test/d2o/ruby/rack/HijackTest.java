package d2o.ruby.rack;

import static d2o.testing.Protocol.H2C;
import static d2o.testing.Protocol.HTTP1;
import static d2o.testing.Protocol.HTTP1_TLS;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.RandomBytes;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.ServerProcess;
import d2o.testing.TestServer;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class HijackTest {
    private static final String RACKUP = """
            HEAD ||= "HTTP/1.1 200 Mine\\r\\n\\r\\n"
            events = Queue.new
            written = 0
            full = lambda do |&work|
              lambda do |env|
                io = env["rack.hijack"].call
                io.write(HEAD)
                work.call(io, env)
                [-1, {}, Rack::BodyProxy.new([]) { events << "body closed" if env["QUERY_STRING"] == "tell" }]
              end
            end
            echo = ->(io, *) { Thread.new { IO.copy_stream(io, io); io.close } }
            {
              event: ->(_) { [200, {}, [events.pop]] },
              offer: ->(env) { [200, {}, ["#{env["rack.hijack?"]} #{env.key?("rack.hijack")}"]] },
              echo: full.call(&echo),
              once: full.call { |io, env| io << io.is_a?(IO) << " " << env["rack.input"].read << io.read(env["QUERY_STRING"].to_i); io.close },
              select: full.call do |io|
                idle, = IO.pipe
                io << IO.select([io, idle], nil, nil, 0).inspect << io.read_nonblock(1, exception: false) << "\\r\\n\\r\\n"
                io << (IO.select([idle, io]).first == [io]) << io.read_nonblock(9) << io.to_java.channel.provider.equals(java.nio.channels.spi.SelectorProvider.provider)
                io.close_write
                io.close_read
                events << io.closed?.to_s
              end,
              reader: full.call { |io| Thread.new { events << "read #{io.read}"; io.close } },
              flood: full.call do |io|
                chunk = "x" * 65_536
                written += io.write(chunk) while io.wait_writable(0.3)
                events << written.to_s
                loop { io.write(chunk) }
              rescue SystemCallError, IOError
                events << "write failed"
                io.close
              end,
              reactor: full.call do |io|
                todo = Queue.new << io
                Thread.new do
                  watched = [(wakeup = IO.pipe).first]
                  loop do
                    watched << (todo.pop << "registered") until todo.empty?
                    IO.select(watched).first.each { watched.delete(_1).close unless _1.read_nonblock(9, exception: false) }
                  end
                end
              end,
              forget: full.call {},
              raise: full.call { raise "after the hijack" },
              partial: ->(_) { [200, { "content-type" => "text/plain", "rack.hijack" => ->(io) { io << "a" * 500; io.close } }, ["ignored"]] },
              switch: ->(_) { [101, { "upgrade" => "echo", "rack.hijack" => echo }, []] },
              lint: Rack::Lint.new(lambda do |env|
                env["rack.hijack"].call
                env["rack.hijack_io"].tap { _1.write(HEAD + "linted") }.close
                [200, {}, []]
              end)
            }.each { |name, app| map("/#{name}") { run app } }
            """;

    private static Scratch folder;
    private static String paths;
    private static TestServer server;

    @BeforeAll
    static void start() {
        folder = Scratch.create();
        paths = "/: {compress: ON, rack.app: \"%s\"}".formatted(folder.write("config.ru", RACKUP));
        String impatient = paths.replace("/: {", "/impatient: {ruby.client-left-timeout: 1, ");
        server = TestServer.withPaths(paths + "\n" + impatient);
    }

    @AfterAll
    static void stop() {
        server.close();
        folder.close();
    }

    @Test
    void isOfferedOnHttp1Only() {
        assertThat(server.get(HTTP1, "/offer").body()).isEqualTo("true true");
        assertThat(server.get(H2C, "/offer").body()).isEqualTo("false false");
        assertThat(server.get(H2C, "/partial").status()).isEqualTo(500);
        server.awaitLog("the header rack.hijack needs rack.app and HTTP/1");
    }

    @Test
    void theApplicationWritesEveryByteAndItsBodyIsClosed() {
        try (var client = ask(server, "/once?tell")) {
            assertThat(client.readToEnd()).isEqualTo("true ");
        }
        assertThat(nextEvent()).isEqualTo("body closed");
        assertThat(server.get(HTTP1_TLS, "/once").body()).isEqualTo("true ");
        assertThat(server.get(HTTP1, "/lint").body()).isEqualTo("linted");
    }

    @Test
    void theRequestsBodyStaysInRackInputAndWhatFollowsGoesToTheIo() {
        try (var client = RawConnection.to(server.port())) {
            client.send(ServerProcess.postHead("/once?5", 300_000) + "b".repeat(300_000) + "after");
            assertThat(client.readToEnd()).isEqualTo("HTTP/1.1 200 Mine\r\n\r\ntrue " + "b".repeat(300_000) + "after");
        }
    }

    @Test
    void megabytesPassBothWaysAndSoDoesTheEnd() {
        byte[] content = RandomBytes.of(5_000_000);
        try (var client = ask(server, "/echo")) {
            var sending = CompletableFuture.runAsync(() -> client.send(content), Thread::startVirtualThread);
            assertThat(client.readBytes(content.length)).isEqualTo(content);
            sending.join();
            client.send("last");
            client.shutdownOutput();
            assertThat(client.readToEnd()).isEqualTo("last");
        }
    }

    @Test
    void selectAndTheJdksSelectorsTakeTheIo() {
        try (var client = ask(server, "/select")) {
            assertThat(client.readHead()).isEqualTo("nilwait_readable\r\n\r\n");
            client.send("ping");
            assertThat(client.readToEnd()).isEqualTo("truepingtrue");
        }
        assertThat(nextEvent()).isEqualTo("true");
    }

    @Test
    void aClientThatDoesNotReadHoldsTheWriterBackAndOneThatLeavesEndsIt() {
        try (var client = ask(server, "/flood")) {
            assertThat(Long.parseLong(nextEvent())).isLessThan(32 << 20);
            client.reset();
        }
        assertThat(nextEvent()).isEqualTo("write failed");
    }

    @Test
    void anIoThatIsNeverClosedDoesNotOutliveItsClient() {
        try (var client = ask(server, "/impatient/forget")) {
            client.shutdownOutput();
            assertThat(client.readToEnd()).isEmpty();
        }
    }

    @Test
    void anExceptionClosesTheConnection() {
        try (var client = RawConnection.to(server.port())) {
            client.send(ServerProcess.head("/raise"));
            assertThat(client.readToEnd()).doesNotContain("500");
        }
        server.awaitLog("after the hijack");
    }

    @Test
    void aPartialHijackFollowsOurHeadAndIsNotEncoded() {
        Reply reply = server.get(HTTP1, "/partial", "-H", "accept-encoding: gzip");
        assertThat(reply.body()).isEqualTo("a".repeat(500));
        assertThat(reply.header("connection")).isEqualTo("close");
        assertThat(reply.header("transfer-encoding")).isNull();
        assertThat(reply.header("rack.hijack")).isNull();
    }

    @Test
    void aPartialHijackCanSwitchProtocols() {
        try (var client = RawConnection.to(server.port())) {
            client.send(ServerProcess.head("/switch", "connection: upgrade", "upgrade: echo") + "early");
            assertThat(client.readHead()).startsWith("HTTP/1.1 101 ").contains("upgrade: echo", "connection: upgrade");
            assertThat(client.readBytes(5)).asString().isEqualTo("early");
        }
    }

    /** The thread that the request has started never ends, and the stop must not wait for it. */
    @Test
    void theConnectionCountsTowardsTheLimitsAndEndsWithAStop() {
        TestServer limited = TestServer.withPaths("""
                shutdown-timeout: 600
                max-connections-per-address: 1
                max-connections-per-address.exempt: []""", paths);
        try (var hijacked = ask(limited, "/reactor")) {
            assertThat(hijacked.readBytes(10)).asString().isEqualTo("registered");
            try (var surplus = RawConnection.to(limited.port())) {
                surplus.send(ServerProcess.head("/offer"));
                assertThat(surplus.readToEnd()).doesNotContain("200");
            }
            var stopping = CompletableFuture.runAsync(limited::close, Thread::startVirtualThread);
            assertThat(hijacked.readToEnd()).isEmpty();
            hijacked.close();
            Await.until("the stop", stopping::isDone);
        }
    }

    @Test
    void theApplicationReadsAnEndWhenItsClientResets() {
        ask(server, "/reader").reset();
        assertThat(nextEvent()).isEqualTo("read ");
    }

    private static RawConnection ask(TestServer target, String path) {
        RawConnection client = RawConnection.to(target.port());
        client.send(ServerProcess.head(path));
        assertThat(client.readHead()).isEqualTo("HTTP/1.1 200 Mine\r\n\r\n");
        return client;
    }

    private static String nextEvent() {
        return server.get(HTTP1, "/event").body();
    }
}
