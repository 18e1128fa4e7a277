package d2o.ruby.trusterd;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Scratch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MatchTest {
    @AutoClose
    private final Scratch folder = Scratch.create();

    /** The loop looks for the file, so {@code fixups} runs as another job. */
    @Test
    void aLaterPhaseSeesTheMatchOfItsOwnRequest() {
        var program = folder.write("conf.rb", """
                s = HTTP2::Server.new(port: 0, server_host: "127.0.0.1", tls: false, callback: true)
                s.set_map_to_storage_cb { s.location('/file/(.+)') {} unless s.uri == "/other" }
                s.set_fixups_cb { s.headers_out["x-match"] = $1.inspect }
                s.run
                """);
        try (TrusterdProgram server = TrusterdProgram.start(TrusterdProgram.command(program.toString()))) {
            assertThat(server.get("/file/mine").header("x-match")).isEqualTo("\"mine\"");
            assertThat(server.get("/other").header("x-match")).isEqualTo("nil");
        }
    }
}
