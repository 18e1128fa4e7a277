package d2o.handler.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Scrape;
import d2o.testing.ServerProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class ProcessMetricsTest {
    @Test
    void loadsNoLibraryUntilAConfigAsksAndCountsReloads() throws Exception {
        var config = new AtomicReference<Path>();
        String paths = """
                /metrics: {metrics: OFF}
                /: {mruby.handler: "->(env) { H2O.trace('a') { H2O::Metrics.counter('a').increment }; [200, {}, []] }"}
                """;
        try (var server = new ServerProcess("", paths, command -> {
                    config.set(Path.of(command.command().getLast()));
                    command.environment().merge("JAVA_OPTS", " -verbose:class", String::concat);
                    return command;
                })
                .whenReady()) {
            assertThat(server.get("/").status()).isEqualTo(200);
            server.program().awaitOutput("d2o.ruby.telemetry.RubyFamily");
            assertThat(loaded(server, "io.prometheus.")).isEmpty();
            // As root, a build that runs in place loads all its own classes, and two of them have such an interface.
            assertThat(loaded(server, "io.opentelemetry.")).isSubsetOf("SpanExporter", "TextMapGetter");

            String valid = Files.readString(config.get()).replace("metrics: OFF", "metrics: ON");
            reload(server, config.get(), valid, "(generation 2)");
            reload(server, config.get(), valid + "nonsense: 1\n", "the reload failed");
            Scrape failed = new Scrape(server.get("/metrics").body());
            assertThat(failed.value("d2o_reloads_total{result=\"failure\"}")).isEqualTo(1);
            assertThat(failed.value("d2o_last_reload_successful")).isZero();
            Await.until(
                    "the Prometheus client",
                    () -> !loaded(server, "io.prometheus.").isEmpty());

            reload(server, config.get(), valid, "(generation 3)");
            Scrape mended = new Scrape(server.get("/metrics").body());
            assertThat(mended.value("d2o_reloads_total{result=\"success\"}")).isEqualTo(2);
            assertThat(mended.value("d2o_last_reload_successful")).isEqualTo(1);
        }
    }

    private static List<String> loaded(ServerProcess server, String prefix) {
        return Pattern.compile("] " + Pattern.quote(prefix) + "\\S*?(\\w+) ")
                .matcher(server.program().output())
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static void reload(ServerProcess server, Path config, String text, String outcome) throws Exception {
        Files.writeString(config, text);
        server.program().signal("HUP");
        server.program().awaitOutput(outcome);
    }
}
