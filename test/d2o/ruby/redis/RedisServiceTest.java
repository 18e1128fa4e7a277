package d2o.ruby.redis;

import static java.net.InetAddress.getLoopbackAddress;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.ConfigError;
import d2o.ruby.Sandbox;
import d2o.testing.Certificates;
import d2o.testing.Programs;
import d2o.testing.RedisServer;
import d2o.testing.TestServer;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Redis as it is run in production: with TLS, behind an address that follows the primary, and with large values. */
class RedisServiceTest {
    private static final Certificates TLS = Certificates.localhost();
    private static final int OLD_PORT = Programs.freePort();
    private static final int NEW_PORT = Programs.freePort();

    @AutoClose
    private static final RedisServer OLD = withTls(OLD_PORT);

    @AutoClose
    private static final RedisServer NEW = withTls(NEW_PORT);

    @AutoClose
    private static final Balancer BALANCER = new Balancer();

    @AutoClose
    private static final Sandbox SANDBOX =
            new Sandbox("""
            store.max-bytes: 1073741824
            store.redis: {url: "rediss://localhost:%d", timeout: 60, ca-file: %s, certificate-file: %s, key-file: %s}
            """.formatted(BALANCER.port(), TLS.ca(), TLS.certificate(), TLS.key()), "");

    private static final String FILES =
            "ca_file: '%s', certificate_file: '%s', key_file: '%s'".formatted(TLS.ca(), TLS.certificate(), TLS.key());

    @Test
    void followsAFailoverBehindOneAddress() {
        BALANCER.target = OLD_PORT;
        SANDBOX.eval(
                "$redis = H2O::Redis.new(url: 'rediss://localhost:%d', %s); $redis.ping.join", BALANCER.port(), FILES);
        SANDBOX.eval("H2O::Store.set('before', 1)");
        assertThat(OLD.cli("get", "d2o:value:before")).isEqualTo("1");

        OLD.cli("replicaof", "127.0.0.1", "" + NEW.port());
        BALANCER.target = NEW_PORT;
        assertThat(SANDBOX.eval("[H2O::Store.incr('n'), H2O::Store.set('after', 2)]"))
                .isEqualTo("[1, 2]");
        assertThat(NEW.cli("mget", "d2o:value:n", "d2o:value:after")).isEqualTo("1\n2");
        assertThat(SANDBOX.eval("Array.new(2) { $redis.set('k', 1).join rescue $!.message[/\\w+/] }.join(' ')"))
                .isEqualTo("READONLY OK");
    }

    @Test
    void aLastingReplicaDoesNotCostAConnectionForEachWrite() {
        try (var replica = RedisServer.start("--replicaof", "127.0.0.1", "" + NEW.port())) {
            assertThat(SANDBOX.eval("""
                    redis = H2O::Redis.new(port: %d, timeout: 60)
                    Array.new(200) { (redis.set("k", 1).join rescue nil); redis.client_id.join }.uniq.size < 100""", replica.port())).isEqualTo("true");
        }
    }

    @Test
    void readsTheLargestValueThatItWritesWhileOthersUseTheConnection() {
        assertThat(SANDBOX.eval("""
                value, others = "x" * (65 << 20), H2O::Channel.new
                task { others << H2O::Store.set("large", value).size }
                H2O::Store.get("small")
                [others.shift, H2O::Store.get("large") == value, H2O::Store.delete("large")]""")).isEqualTo("[" + (65 << 20) + ", true, true]");
    }

    @Test
    void refusesAServerThatItCannotVerify() {
        String ping =
                "H2O::Redis.new(ssl: true, port: %d, timeout: 60, %s).ping.join rescue \"#{$!.class}: #{$!.message}\"";
        assertThat(SANDBOX.eval(ping, NEW_PORT, FILES)).isEqualTo("PONG");
        assertThat(SANDBOX.eval(ping, NEW_PORT, "host: 'localhost'"))
                .contains("H2O::Redis::ConnectionError", "certification path");
        assertThat(SANDBOX.eval(ping, NEW_PORT, "host: '127.0.0.2', " + FILES))
                .contains("H2O::Redis::ConnectionError", "subject alternative name");
        assertThat(SANDBOX.eval(ping, NEW_PORT, "ca_file: '" + TLS.ca() + "'"))
                .startsWith("H2O::Redis::ConnectionError");
        assertThat(SANDBOX.eval(ping, NEW_PORT, "ca_file: '/none.pem'"))
                .startsWith("ArgumentError: /none.pem cannot be read");
    }

    @Test
    void aCertificateWithoutTlsIsAnError() {
        assertThat(SANDBOX.eval("H2O::Redis.new(%s) rescue $!.message", FILES)).contains("need ssl: true");
        assertThatThrownBy(() -> TestServer.withPaths(
                        "store.redis: {url: 'redis://localhost', ca-file: a}", "/: {redirect: /a}"))
                .isInstanceOf(ConfigError.class)
                .hasMessageContaining("ca-file is for TLS");
    }

    /** By default, Redis asks each client for a certificate. */
    private static RedisServer withTls(int port) {
        return RedisServer.start(
                "--bind 127.0.0.1 127.0.0.2 --tls-port %d --tls-cert-file %s --tls-key-file %s --tls-ca-cert-file %s"
                        .formatted(port, TLS.certificate(), TLS.key(), TLS.ca())
                        .concat(" --repl-diskless-load swapdb")
                        .split(" "));
    }

    /** Sends new connections to its target, and leaves the open ones where they are. */
    private static final class Balancer implements AutoCloseable {
        private final ServerSocket listener;
        volatile int target = OLD_PORT;

        Balancer() {
            try {
                listener = new ServerSocket(0, 50, getLoopbackAddress());
            } catch (IOException e) {
                throw new AssertionError(e);
            }
            Thread.startVirtualThread(this::accept);
        }

        int port() {
            return listener.getLocalPort();
        }

        private void accept() {
            try {
                while (true) {
                    Socket client = listener.accept();
                    Socket redis = new Socket(getLoopbackAddress(), target);
                    Thread.startVirtualThread(() -> copy(client, redis));
                    Thread.startVirtualThread(() -> copy(redis, client));
                }
            } catch (IOException _) {
                // The listener is closed.
            }
        }

        private static void copy(Socket from, Socket to) {
            try (from;
                    to) {
                from.getInputStream().transferTo(to.getOutputStream());
            } catch (IOException _) {
                // One side has left.
            }
        }

        @Override
        public void close() throws IOException {
            listener.close();
        }
    }
}
