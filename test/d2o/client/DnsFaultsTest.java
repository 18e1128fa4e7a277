package d2o.client;

import static d2o.testing.Protocol.HTTP1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.dial.Dialer;
import d2o.testing.Baseline;
import d2o.testing.MockBackend;
import d2o.testing.TestServer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A proxy whose name server fails, hangs or lies. A lie that was believed would lead to a backend that answers. */
class DnsFaultsTest {
    private static final List<String> REFUSED =
            List.of("unknown", "empty", "failing", "mistaken", "garbled", "circular");
    private static final List<String> UNANSWERED = List.of("mute", "forged");

    @Test
    void eachFaultHasItsStatusAndOneLineAndLeavesNothingBehind() {
        try (var names = new NameServer();
                var backend = MockBackend.answering("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n");
                var server = TestServer.withFeature(using(names), "name-server: ON", paths(backend.port()))) {
            assertThat(server.get(HTTP1, "/app").status()).isEqualTo(200);
            Baseline baseline = new Baseline();
            for (String name : UNANSWERED) assertFails(server, name, 504, "connection timeout");
            for (String name : REFUSED) assertFails(server, name, 502, "name resolution failure");
            assertThat(server.get(HTTP1, "/app").status()).isEqualTo(200);
            baseline.awaitReturn();
            assertThat(server.errorLog()).hasLineCount(UNANSWERED.size() + REFUSED.size());
        }
    }

    private static void assertFails(TestServer server, String name, int status, String reason) {
        assertThat(server.get(HTTP1, "/" + name).status()).as(server::errorLog).isEqualTo(status);
        assertThat(server.errorLog().lines()).last().asString().contains("backend http://" + name + ".test:", reason);
    }

    private static String paths(int port) {
        return Stream.of(List.of("app"), REFUSED, UNANSWERED)
                .flatMap(List::stream)
                .map(name -> "/%s: {proxy.reverse.url: 'http://%1$s.test:%d', proxy.timeout.connect: %d}\n"
                        .formatted(name, port, UNANSWERED.contains(name) ? 100 : 60_000))
                .collect(joining());
    }

    private static Feature using(NameServer names) {
        return Feature.of(
                "A name server",
                Directive.named("name-server")
                        .does(
                                Directive.Phase.FIRST,
                                (_, scope) -> scope.services().add(new Dialer(names.address()))));
    }
}
