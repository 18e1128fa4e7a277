package d2o.ruby.trusterd;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.MockBackend;
import d2o.testing.Scratch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A Trusterd program gets the same protection as a YAML config. */
class DefaultsTest {
    private static final String[] CLAIMS = {"-H", "x-forwarded-for: 192.0.2.1", "-H", "x_real_ip: 192.0.2.2"};

    @AutoClose
    private final Scratch folder = Scratch.create();

    @AutoClose
    private final MockBackend backend = MockBackend.answering("HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n");

    @Test
    void hidesDotfilesDropsClaimsAndLosesNoOutput() {
        try (var server = start("")) {
            assertThat(server.get("/%2eenv").status()).isEqualTo(404);
            assertThat(server.get("/chosen").body()).isEqualTo("secret");
            server.get("/backend", CLAIMS);
            assertThat(backend.requests().getLast()).doesNotContain("192.0.2");

            server.get("/print");
            server.program().signal("TERM");
            String printed = String.join(
                    "\n", IntStream.range(0, 20_000).mapToObj(Integer::toString).toList());
            assertThat(server.program().awaitResult().orFail()).isEqualTo("before\n" + printed + "\nafter\n");
        }
    }

    @Test
    void keysServeDotfilesAndTrustProxies() {
        try (var server = start("dotfiles: true, trusted_proxies: ['loopback'], max_connections_per_address: 9")) {
            assertThat(server.get("/.env").body()).isEqualTo("secret");
            server.get("/backend", CLAIMS);
            assertThat(backend.requests().getLast()).contains("192.0.2.1").doesNotContain("192.0.2.2");
        }
    }

    private TrusterdProgram start(String keys) {
        folder.write(".env", "secret");
        String program = """
                s = HTTP2::Server.new({ port: 0, server_host: "127.0.0.1", tls: false, callback: true, upstream: true,
                                        document_root: "%s", %s })
                s.set_map_to_storage_cb do
                  case s.uri
                  when "/chosen" then s.filename = "#{s.document_root}/.env"
                  when "/print" then 20_000.times { puts _1 }
                  when "/backend" then s.upstream_host, s.upstream_port = "127.0.0.1", %d
                  end
                end
                puts "before"
                s.run
                puts "after"
                """.formatted(folder.path(), keys, backend.port());
        folder.write("program.rb", program);
        folder.path().toFile().setReadable(true, false);
        folder.path().toFile().setExecutable(true, false);
        return TrusterdProgram.start(
                TrusterdProgram.command(folder.resolve("program.rb").toString()));
    }
}
