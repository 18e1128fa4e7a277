package d2o.ruby.store;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.yaml.ConfigFile;
import d2o.core.service.Services;
import d2o.ruby.Sandbox;
import d2o.server.Features;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MemoryStoreTest extends StoreContract {
    @AutoClose
    private static final Sandbox SANDBOX = new Sandbox("store.max-bytes: 65536", "");

    @AutoClose
    private static final TestServer LOOPS = TestServer.withPaths("num-threads: 2", SHARED_PATHS);

    @Override
    Sandbox sandbox() {
        return SANDBOX;
    }

    @Override
    List<TestServer> cluster() {
        return List.of(LOOPS);
    }

    @Test
    void staysWithinItsBound() {
        String kept = eval("""
                keys = Array.new(500) { "big #{_1}" }.each { store.set(_1, "x" * 1000) }
                keys.count { store.delete(_1) }""");
        assertThat(Integer.parseInt(kept)).isBetween(1, 32);
    }

    @Test
    void noFloodEvictsACounter() {
        assertThat(eval("""
                store.incr("mine", ttl: 3600)
                keys = Array.new(1000) { "flood #{_1}" }
                keys.each { |key| store.set(key, "x" * 100); 5.times { store.get(key) } }.each { store.delete(_1) }
                refused = keys.count { |key| store.incr(key) && false rescue H2O::Store::Full === $! }
                outcome = [store.incr("mine"), refused.between?(800, 999)]
                keys.each { store.delete(_1) }
                outcome << store.incr("room again")""")).isEqualTo("[2, true, 1]");
    }

    @Test
    void expiredCountersMakeRoom() {
        eval("1000.times { |n| store.incr(\"brief #{n}\", ttl: 0.05) rescue nil }");
        SANDBOX.await("""
                keys = Array.new(100) { "later #{_1}" }
                (keys.all? { H2O::Store.incr(_1) } rescue false).tap { keys.each { H2O::Store.delete(_1) } }""");
    }

    @Test
    void outlivesTheConfigThatFilledIt() {
        eval("store.incr('configs')");
        Services next = ConfigFile.parse("next.conf", """
                        listen: 0
                        store.max-bytes: 65536
                        hosts: {default: {paths: {/: {mruby.handler: "H2O::Store.incr('configs'); proc {}"}}}}
                        """, Features.ALL).build().services();
        next.start(SANDBOX.server().server().platform());
        next.load(SANDBOX.server().server().platform(), () -> false);
        next.close();
        assertThat(eval("store.get('configs')")).isEqualTo("2");
    }

    @Test
    void isSharedWithRackApps() {
        try (var folder = Scratch.create();
                var server = TestServer.withPaths("""
                        /:
                          mruby.handler: "->(env) { H2O::Store.set('from', 'handler'); [399, {}, []] }"
                          rack.app: %s
                        """.formatted(
                                folder.write("config.ru", "run ->(env) { [200, {}, [H2O::Store.get('from')]] }")))) {
            assertThat(server.get(HTTP1, "/").body()).isEqualTo("handler");
        }
    }
}
