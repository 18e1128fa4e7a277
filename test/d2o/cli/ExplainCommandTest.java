package d2o.cli;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.yaml.ConfigFile;
import d2o.http.Url;
import d2o.server.Features;
import d2o.testing.Launcher;
import org.junit.jupiter.api.Test;

class ExplainCommandTest {
    private static final String CONFIG = """
            compress: ON
            hosts:
              "shop.test:8080":
                listen: 8080
                header.add: "x-a: 1"
                paths:
                  /: {file.dir: .}
                  /api:
                    mruby.handler: |
                      require "cors.rb"
                      acl do
                        deny { method == "TRACE" }
                      end
                    proxy.reverse.url: http://127.0.0.1:9000/
                    cache: ON
                    header.set: ["x-b: 2"]
              "admin.test:8081":
                listen: 8081
                paths:
                  /status: {status: ON, compress: OFF}
            """;

    @Test
    void showsHandlersAndFiltersInTheOrderInWhichTheyRun() {
        assertThat(explain("http://shop.test:8080/x/../%61pi/a?b")).isEqualTo("""
                port       8080                                       a.conf:4
                host       shop.test:8080                             a.conf:3
                path       /api                                       a.conf:8
                handler 1  mruby.handler: acl do                      a.conf:9
                handler 2  proxy.reverse.url: http://127.0.0.1:9000/  a.conf:14
                filter 1   header.add: x-a: 1                         a.conf:5
                filter 1   header.set: [x-b: 2]                       a.conf:16
                filter 2   compress: ON                               a.conf:1
                setting    cache: ON                                  a.conf:15
                """);
    }

    @Test
    void choosesAmongTheHostsOfThePort() {
        assertThat(explain("http://shop.test:8081/status"))
                .contains("admin.test:8081 (the first, as no name matches)", "status: ON")
                .doesNotContain("filter");
        assertThat(explain("https://shop.test/apis")).contains("443 (no host listens there", "file.dir: .");
        assertThat(explain("http://admin.test:8081/")).contains("none matches, so the answer is 404");
    }

    @Test
    void theCommandTakesAPathAndRefusesWhatIsNoUrl() {
        assertThat(Launcher.run("explain", "-c", "conf/examples/cors.conf", "/a")
                        .orFail())
                .containsPattern("handler 1 +mruby.handler: CORS.new.* conf/examples/cors.conf:\\d+\n");
        var refused = Launcher.run("explain", "shop.test/a");
        assertThat(refused.exitCode()).isEqualTo(64);
        assertThat(refused.stderr()).startsWith("d2o explain: ").contains("give a URL such as");
    }

    private static String explain(String url) {
        return new RouteExplanation(ConfigFile.parse("a.conf", CONFIG, Features.ALL)).of(Url.parse(url));
    }
}
