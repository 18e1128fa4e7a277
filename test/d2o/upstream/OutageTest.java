package d2o.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.Unchecked;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Three nginx processes under steady load, each of which is killed, hung and restored. */
class OutageTest {
    private static final String UPSTREAM = """
            {backends: ["%s", "%s", "%s"], health: {path: /up, interval: 0.1, timeout: 1}}
            """;

    @AutoClose
    private final Scratch folder = Scratch.create();

    private final AtomicInteger ids = new AtomicInteger();
    private final Queue<String> failedGets = new ConcurrentLinkedQueue<>();
    private final Queue<String> acceptedPosts = new ConcurrentLinkedQueue<>();
    private final Queue<String> answers = new ConcurrentLinkedQueue<>();
    private volatile boolean over;

    @Test
    void noGetFailsAndNoPostRunsTwice() {
        try (var a = new Origin("a");
                var b = new Origin("b");
                var c = new Origin("c")) {
            List<Origin> origins = List.of(a, b, c);
            String upstream = UPSTREAM.formatted(a.url(), b.url(), c.url());
            try (var gateway = new Gateway("num-threads: 2\nproxy.timeout.io: 1500", upstream)) {
                List<CompletableFuture<Void>> clients = IntStream.range(0, 8)
                        .mapToObj(i ->
                                CompletableFuture.runAsync(() -> load(gateway, i % 2 == 0), Thread::startVirtualThread))
                        .toList();
                try {
                    for (Origin origin : origins) {
                        String[] without = origins.stream()
                                .map(each -> each.equals(origin) ? "down" : "up")
                                .toArray(String[]::new);
                        awaitService(gateway, origin);
                        origin.kill();
                        gateway.await("State", without);
                        gateway.reload(upstream);
                        assertThat(gateway.column("State")).containsExactly(without);
                        origin.start();
                        awaitService(gateway, origin);
                        origin.process.signal("STOP");
                        gateway.await("State", without);
                        gateway.reload(upstream);
                        origin.process.signal("CONT");
                    }
                    awaitService(gateway, c);
                } finally {
                    over = true;
                }
                clients.forEach(CompletableFuture::join);
                assertThat(gateway.server.errorLog()).contains("connection refused", "first byte timeout");
            }
            assertThat(failedGets).isEmpty();
            List<String> run =
                    origins.stream().flatMap(origin -> origin.posts().stream()).toList();
            assertThat(run).hasSizeGreaterThan(100).doesNotHaveDuplicates();
            // nginx logs after it has answered, so each of the three kills may have cost a line.
            List<String> unlogged = new ArrayList<>(acceptedPosts);
            unlogged.removeAll(new HashSet<>(run));
            assertThat(unlogged).hasSizeLessThanOrEqualTo(3);
        }
    }

    private void awaitService(Gateway gateway, Origin origin) {
        gateway.await("State", "up", "up", "up");
        answers.clear();
        Await.until(origin.name + " to serve", () -> Collections.frequency(answers, origin.name) >= 20);
    }

    private void load(Gateway gateway, boolean posts) {
        try (var client = RawConnection.to(gateway.server.port())) {
            while (!over) {
                String target = "/" + ids.incrementAndGet();
                String rest = posts ? "content-length: 3\r\n\r\npay" : "\r\n";
                client.send((posts ? "POST " : "GET ") + target + " HTTP/1.1\r\nhost: site\r\n" + rest);
                Reply reply = client.readReply();
                answers.add(reply.body());
                if (posts && reply.status() == 200) acceptedPosts.add("POST " + target);
                if (!posts && reply.status() != 200) failedGets.add(reply.toString());
                Unchecked.run(() -> Thread.sleep(2));
            }
        }
    }

    private final class Origin implements AutoCloseable {
        final String name;
        final int port = Programs.freePort();
        Programs.Running process;

        Origin(String name) {
            this.name = name;
            Unchecked.run(() ->
                    Files.writeString(folder.resolve(name + ".conf"), """
                    daemon off; master_process off; pid %1$s.pid; error_log stderr;
                    events {}
                    http {
                      client_body_temp_path %1$s.tmp; proxy_temp_path %1$s.tmp; fastcgi_temp_path %1$s.tmp;
                      uwsgi_temp_path %1$s.tmp; scgi_temp_path %1$s.tmp;
                      log_format calls '$request_method $uri';
                      access_log %1$s.log calls;
                      server { listen 127.0.0.1:%2$d; return 200 %3$s; }
                    }
                    """.formatted(folder.resolve(name), port, name)));
            start();
        }

        String url() {
            return "http://127.0.0.1:" + port;
        }

        void start() {
            process = Programs.start(
                    "nginx",
                    "-e",
                    "stderr",
                    "-c",
                    folder.resolve(name + ".conf").toString());
            Programs.awaitPort(port);
        }

        void kill() {
            process.signal("KILL");
            process.awaitExit();
            process.close();
        }

        List<String> posts() {
            return Unchecked.get(() -> Files.readAllLines(folder.resolve(name + ".log"))).stream()
                    .filter(line -> line.startsWith("POST"))
                    .toList();
        }

        @Override
        public void close() {
            if (process.isAlive()) kill();
        }
    }
}
