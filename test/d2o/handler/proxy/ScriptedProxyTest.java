package d2o.handler.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.yaml.ConfigFile;
import d2o.core.attachment.ProxyOverride;
import d2o.http.Headers;
import d2o.server.Features;
import d2o.server.Server;
import d2o.testing.Curl;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What a script that declines can ask of the proxy after it. */
class ScriptedProxyTest {
    private static final Feature SCRIPT =
            Feature.of("Script", Directive.named("script").handler((backend, _) -> exchange -> {
                exchange.carry(new Headers().add("x-carried", "yes"));
                exchange.attach(new ProxyOverride(
                        backend.url(), new Headers().add("x-user", "ann").add("via", "")));
                exchange.next();
            }));

    @Test
    void itNamesTheBackendSetsRequestHeadersAndKeepsItsOwnResponseHeaders() {
        int port = Programs.freePort();
        try (var backend = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok");
                var _ = Server.start(
                        ConfigFile.parse(
                                "test.conf",
                                """
                                listen: {host: 127.0.0.1, port: %d}
                                num-threads: 1
                                hosts: {default: {paths: {/app: {script: "%s", proxy.reverse.url: "%s"}}}}
                                """.formatted(port, backend.url("/chosen"), backend.url("/configured")),
                                Stream.concat(Features.ALL.stream(), Stream.of(SCRIPT))
                                        .toList()),
                        _ -> {})) {
            Reply reply = Curl.get(Protocol.HTTP1, "http://127.0.0.1:" + port + "/app/x", "-H", "X-User: eve");
            assertThat(reply.header("x-carried")).isEqualTo("yes");
            assertThat(backend.requests().getFirst())
                    .startsWith("GET /chosen/x ")
                    .contains("x-user: ann\r\n")
                    .doesNotContain("eve", "via");
        }
    }
}
