package d2o.handler.status;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import d2o.config.Scope;
import d2o.config.StructureDirectives;
import d2o.config.yaml.ConfigFile;
import d2o.core.MemoryServer;
import d2o.core.service.Service;
import d2o.core.service.StatusReporter;
import d2o.loop.Loop;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class SampleCollectorTest {
    private static final class Busy implements Service, StatusReporter {
        private final AtomicInteger described = new AtomicInteger();

        @Override
        public Table table() {
            return new Table("busy", "Busy", List.of("On its loop", "Number"));
        }

        @Override
        public void report(Loop loop, Rows rows) {
            for (int i = 0; i < 5000; i++) {
                rows.add(() -> {
                    described.incrementAndGet();
                    return List.of(loop.isCurrent(), 7);
                });
            }
        }
    }

    private final Scope global = ConfigFile.parse(
            "t.conf",
            "hosts: {a: {paths: {/: {status: ON}}}}",
            List.of(StructureDirectives.FEATURE, StatusHandler.FEATURE));

    @Test
    void countsEveryRowOfEveryLoopButDescribesOnlyAFew() {
        Busy busy = global.services().add(new Busy());
        try (var server = new MemoryServer(global)) {
            JsonObject table = live(server).getAsJsonArray("tables").get(1).getAsJsonObject();
            assertThat(table.get("total").getAsInt()).isEqualTo(10_000);
            assertThat(table.get("columns")).hasToString("[\"On its loop\",\"Number\",\"Loop\"]");
            assertThat(table.getAsJsonArray("rows").get(199)).hasToString("[\"true\",7,1]");
            assertThat(busy.described).hasValue(200);
        }
    }

    @Test
    void answersWhileAnotherLoopIsHeld() {
        var release = new CompletableFuture<Void>();
        try (var server = new MemoryServer(global)) {
            server.platform().loops().getLast().execute(release::join);
            try {
                assertThat(live(server).get("silent-loops").getAsInt()).isEqualTo(1);
            } finally {
                release.complete(null);
            }
        }
    }

    private static JsonObject live(MemoryServer server) {
        return JsonParser.parseString(server.get("/json?show=live").body()).getAsJsonObject();
    }
}
