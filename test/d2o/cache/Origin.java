package d2o.cache;

import static java.util.Objects.requireNonNull;

import d2o.testing.Await;
import d2o.testing.MockBackend;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A backend on which each test makes resources of its own, so that all can share one server and its cache. */
final class Origin implements AutoCloseable {
    /** One request, and the connection to answer it on. */
    record Asked(int number, String head, MockBackend.Connection connection) {
        /** Empty if the request has no such field. */
        String header(String name) {
            Matcher field = Pattern.compile("(?im)^" + name + ": *(.*)$").matcher(head);
            return field.find() ? field.group(1) : "";
        }

        void reply(int status, String body, String... fields) {
            connection.send(headOf(status, fields) + "content-length: " + body.length() + "\r\n\r\n"
                    + (head.startsWith("HEAD") ? "" : body));
        }

        void beginChunks(String... fields) {
            connection.send(headOf(200, fields) + "transfer-encoding: chunked\r\n\r\n");
        }

        /** An empty one is the last. */
        void chunk(String text) {
            connection.send(Integer.toHexString(text.length()) + "\r\n" + text + "\r\n");
        }

        private static String headOf(int status, String... fields) {
            StringBuilder text = new StringBuilder("HTTP/1.1 " + status + " X\r\nconnection: close\r\n");
            for (String field : fields) text.append(field).append("\r\n");
            return text.toString();
        }
    }

    interface Script {
        void answer(Asked asked) throws Exception;
    }

    /** Also stands for all paths below its own, and every query. */
    record Resource(String path, Script script, List<Asked> requests) {
        int fetches() {
            return requests.size();
        }

        void awaitFetches(int count) {
            Await.until(() -> count + " fetches, not " + fetches(), () -> fetches() >= count);
        }
    }

    private static final Pattern RESOURCE = Pattern.compile("/r\\d+x");

    private final Map<String, Resource> resources = new ConcurrentHashMap<>();
    private final AtomicInteger count = new AtomicInteger();
    private final MockBackend backend = MockBackend.start(this::serve);

    Resource add(Script script) {
        Resource resource = new Resource("/r" + count.incrementAndGet() + "x", script, new CopyOnWriteArrayList<>());
        resources.put(resource.path(), resource);
        return resource;
    }

    /** Answers 200 with the number of the fetch: v1, then v2. */
    Resource counting(String... fields) {
        return add(asked -> asked.reply(200, "v" + asked.number(), fields));
    }

    String url(String path) {
        return backend.url(path);
    }

    private void serve(MockBackend.Connection connection) throws Exception {
        String head = connection.readHead();
        connection.readBody(head);
        Resource resource = requireNonNull(resources.get(
                RESOURCE.matcher(head).results().findFirst().orElseThrow().group()));
        Asked asked;
        synchronized (resource.requests()) {
            asked = new Asked(resource.fetches() + 1, head, connection);
            resource.requests().add(asked);
        }
        resource.script().answer(asked);
    }

    @Override
    public void close() {
        backend.close();
    }
}
