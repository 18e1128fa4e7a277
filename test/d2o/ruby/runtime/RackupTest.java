package d2o.ruby.runtime;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import d2o.config.ConfigError;
import d2o.config.yaml.ConfigFile;
import d2o.server.Features;
import d2o.server.Server;
import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** How a config.ru and its gems are loaded. */
class RackupTest {
    @AutoClose
    private final Scratch folder = Scratch.create();

    private static String config(int port, Path rackup) {
        return """
                listen: {host: 127.0.0.1, port: %d}
                num-threads: 1
                hosts: {default: {paths: {/: {rack.app: "%s"}}}}
                """.formatted(port, rackup);
    }

    @Test
    void anExceptionPointsAtItsLine() {
        Path rackup = folder.write("config.ru", "use Rack::Head\n  run Missing\n");
        var error = catchThrowableOfType(ConfigError.class, () -> TestServer.withConfig(config(0, rackup)));
        assertThat(error.report()).isEqualTo("""
                %s:2:3: uninitialized constant Missing (NameError)
                    2 |   run Missing
                      |   ^^^^^^^^^^^
                  included from test.conf:3""".formatted(rackup));
    }

    @Test
    void aCheckFindsASyntaxError() {
        Path rackup = folder.write("config.ru", "raise 'ran'\nrun ->(env) { ) }\n");
        var global = ConfigFile.parse("test.conf", config(0, rackup), Features.ALL);
        assertThat(catchThrowableOfType(ConfigError.class, () -> Server.check(global))
                        .report())
                .startsWith(rackup + ":2:1: ruby compile error: syntax error");
    }

    @Test
    void aGemfileBesideItChoosesTheGemsAndRackNeedsNone() {
        installGem("greeting", "1.0", "GREETING = 'pinned'");
        installGem("greeting", "2.0", "GREETING = 'latest'");
        folder.write("Gemfile", "gem 'greeting', '1.0'\n");
        // Bundler writes it as the server's user.
        assertThat(folder.write("Gemfile.lock", "").toFile().setWritable(true, false))
                .isTrue();
        assertThat(serve("require 'greeting'; run ->(_) { [200, {}, [GREETING, ' ', Rack.release]] }"))
                .isEqualTo("pinned 2.2.20");
    }

    @Test
    void aRackInGemHomeWins() {
        installGem("rack", "9.0", """
                module Rack
                  class Builder
                    def self.new_from_string(*) = ->(_) { [200, {}, ["their own"]] }
                  end
                end
                """);
        assertThat(serve("")).isEqualTo("their own");
    }

    private void installGem(String name, String version, String source) {
        folder.write("home/gems/%s-%s/lib/%1$s.rb".formatted(name, version), source);
        folder.write(
                "home/specifications/%s-%s.gemspec".formatted(name, version),
                "Gem::Specification.new('%s', '%s') { |gem| gem.summary = 'A test' }".formatted(name, version));
    }

    /** In a process of its own, for the sake of its environment. */
    private String serve(String rackup) {
        int port = Programs.freePort();
        Path conf = folder.write("d2o.conf", config(port, folder.write("config.ru", rackup)));
        ProcessBuilder command = Launcher.command("-c", conf.toString());
        command.environment().put("GEM_HOME", folder.resolve("home").toString());
        command.environment().put("GEM_PATH", folder.resolve("home").toString());
        try (var server = Programs.start(command)) {
            server.awaitOutput("is ready to serve requests");
            return Curl.get(HTTP1, "http://127.0.0.1:" + port + "/").body();
        }
    }
}
