package d2o.ruby;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import java.util.concurrent.CompletableFuture;

/**
 * A real server whose handler at {@code /app} each test replaces, which saves booting a runtime for every test. What
 * {@code /app} declines goes to a second handler, which answers with its env.
 */
public final class Sandbox implements AutoCloseable {
    private static final String PATHS = """
            /app:
              mruby.handler: "->(env) { $app.call(env) }"
              mruby.handler: |
                lambda do |env|
                  lines = env.select { |_, value| value.is_a?(String) }.map { |key, value| "#{key}=#{value}\\n" }
                  [200, { "x-second" => "yes" }, [*lines, "body=", env["rack.input"].read]]
                end
            /eval:
              mruby.handler: |
                ->(env) { [200, {}, [eval(env["rack.input"].read, TOPLEVEL_BINDING.dup, "test.rb").to_s]] }
            """;

    private final TestServer server;
    private int logStart;

    public Sandbox() {
        this("", "");
    }

    public Sandbox(String globalYaml, String morePaths) {
        // Tests leave handlers waiting for good, and a stop would give each its full time.
        server = TestServer.withPaths("shutdown-timeout: 0.2\n" + globalYaml, PATHS + morePaths);
    }

    public TestServer server() {
        return server;
    }

    /** Makes the value of {@code source} the app, and forgets what has been logged so far. */
    public void serve(String source, Object... arguments) {
        eval("$app = begin; " + source.formatted(arguments) + "\nend; nil");
        logStart = server.errorLog().length();
    }

    /** Runs Ruby in a request of its own, and returns its value's {@code to_s}. */
    public String eval(String source, Object... arguments) {
        Reply reply =
                server.get(HTTP1, "/eval", "--data-raw", arguments.length == 0 ? source : source.formatted(arguments));
        assertThat(reply.status()).as(server::errorLog).isEqualTo(200);
        return reply.body();
    }

    public void await(String condition) {
        Await.until(condition, () -> eval(condition).equals("true"));
    }

    /** Waits until the only busy Fiber is the one that asks. */
    public void awaitIdle() {
        await("H2O::Native.busy_fibers == 1");
    }

    public Reply get(Protocol protocol, String below, String... curlArguments) {
        return server.get(protocol, "/app" + below, curlArguments);
    }

    public Reply get() {
        return get(HTTP1, "");
    }

    public CompletableFuture<Reply> getAsync(String below) {
        return server.getAsync(HTTP1, "/app" + below);
    }

    /** A connection on which a GET for the app has been sent. */
    public RawConnection open() {
        RawConnection connection = RawConnection.to(server.port());
        connection.send("GET /app HTTP/1.1\r\nhost: a\r\n\r\n");
        return connection;
    }

    /** What was logged since {@link #serve}. */
    public String log() {
        return server.errorLog().substring(logStart);
    }

    @Override
    public void close() {
        server.close();
    }
}
