package d2o.client;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.dial.Dialer;
import d2o.testing.Await;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A backend's name moves while the proxy keeps its connections to the old address in use. */
class NameChangesTest {
    private static final List<String> PATHS = List.of("/alias", "/split", "/listed", "/http2");

    @AutoClose
    private final Scratch folder = Scratch.create();

    @Test
    void followsACnameWithinItsOwnTtlAndAChangeOfTheHostsFile() {
        int port = Programs.freePort();
        Path hosts = folder.write("hosts", "127.0.0.1 listed.test\n");
        String paths = """
                /alias: {proxy.reverse.url: "http://alias.test:%d"}
                /split: {proxy.reverse.url: "http://split.test:%1$d"}
                /listed: {proxy.reverse.url: "http://Listed.test:%1$d"}
                /http2: {proxy.reverse.url: "http://alias.test:%1$d", proxy.http2.force-cleartext: ON, proxy.http2.ratio: 100}
                """.formatted(port);
        try (var names = new NameServer();
                var _ = backend("127.0.0.1", port, "/blue");
                var _ = backend("127.0.0.2", port, "/green");
                var proxy = TestServer.withFeature(using(names, hosts), "name-server: ON", paths)) {
            assertThat(PATHS).allMatch(path -> answers(proxy, path, "blue"));

            names.aliasTarget = "green";
            folder.write("hosts", "# moved\r\n127.0.0.2 other.test listed.test");
            Await.until(
                    "the new backend",
                    () -> PATHS.stream()
                                    .filter(path -> answers(proxy, path, "green"))
                                    .count()
                            == PATHS.size());
            assertThat(proxy.errorLog()).isEmpty();
        }
    }

    private static boolean answers(TestServer proxy, String path, String colour) {
        return String.valueOf(proxy.get(HTTP1, path + "/").header("location")).contains(colour);
    }

    private static TestServer backend(String address, int port, String location) {
        return TestServer.withConfig("""
                num-threads: 1
                listen: {host: %s, port: %d}
                hosts: {default: {paths: {/: {redirect: "http://elsewhere.test%s"}}}}
                """.formatted(address, port, location));
    }

    private static Feature using(NameServer names, Path hosts) {
        return Feature.of(
                "A name server",
                Directive.named("name-server")
                        .does(
                                Directive.Phase.FIRST,
                                (_, scope) -> scope.services().add(new Dialer(names.address(), hosts))));
    }
}
