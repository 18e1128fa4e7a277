package d2o.server.reload;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.core.service.Service;
import d2o.http.Response;
import d2o.testing.Await;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** What a reload does to the config that it has replaced. */
class ClosingTest {
    @Test
    void aScriptsFibersHaveEndedBeforeItsRuntimeIsTornDown() {
        try (var folder = Scratch.create();
                var server = TestServer.withPaths("""
                        /:
                          mruby.handler: |
                            steps = []
                            $half_read = Enumerator.new do |out|
                              out << 1
                            ensure
                              sleep 0.2
                              steps << "ensure"
                            end
                            $half_read.next
                            at_exit { File.write("%s", steps.inspect); File.write("%s", "") }
                            proc { [200, {}, []] }
                        """.formatted(folder.resolve("steps"), folder.resolve("done")))) {
            server.reloadWithPaths("", "/: {}");
            Await.until("at_exit", () -> Files.exists(folder.resolve("done")));
            assertThat(folder.resolve("steps")).hasContent("[\"ensure\"]");
        }
    }

    @Test
    void aServiceThatFailsToCloseKeepsNoOtherOpen() {
        List<String> closed = new CopyOnWriteArrayList<>();
        Directive faulty = Directive.named("faulty").handler((_, scope) -> {
            for (String name : List.of("first", "second")) {
                scope.services().add(new Service() {
                    @Override
                    public void close() {
                        closed.add(name);
                        throw new IllegalStateException(name + " is broken");
                    }
                });
            }
            return exchange -> exchange.respond(Response.text(200, ""));
        });
        try (var server = TestServer.withFeature(Feature.of("Faulty", faulty), "", "/: {faulty: ON}")) {
            server.reloadWithPaths("", "/: {}");
            server.awaitLog("second is broken");
            assertThat(closed).containsExactly("second", "first");
        }
    }
}
