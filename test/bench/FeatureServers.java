package bench;

import d2o.testing.Await;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.RedisServer;
import d2o.testing.Scratch;
import d2o.testing.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;

/** The servers of {@code test/resources/bench/features}, which have a path for each feature, and their backends. */
public final class FeatureServers implements AutoCloseable {
    public static final int SMALL = 2_000;
    public static final int LARGE = 500_000;

    private static final List<String> WORDS = List.of(
            "green black white tea leaves from the hills of Assam and Darjeeling picked in spring for a mild cup with milk"
                    .split(" "));

    private static final String PHP = """
            [global]
            error_log = @FOLDER@/php.log
            [www]
            listen = @FOLDER@/php.sock
            listen.mode = 0666
            pm = static
            pm.max_children = 2
            """;

    private final Testbed testbed;
    private final Scratch folder = Scratch.create();
    private final int backendPort = Programs.freePort();
    private final RedisServer redis = RedisServer.start();
    private final Programs.Running backend;
    private final Programs.Running php;

    public FeatureServers(Testbed testbed) {
        this.testbed = testbed;
        for (int size : new int[] {SMALL, LARGE}) folder.write("files/" + size + ".html", page(size));
        folder.write("php/a.php", "<?php echo str_repeat('x', (int) $_SERVER['QUERY_STRING']);");
        backend = Programs.start(new ProcessBuilder(nginxCommand("backend.conf", backendPort)));
        php = Programs.start(phpFpm(), "-nFR", "-y", "" + folder.write("php.conf", filled(PHP)));
        Programs.awaitPort(backendPort);
        Await.until("php-fpm to listen", () -> Files.exists(folder.resolve("php.sock")));
    }

    /** The content of {@code SIZE.html}, which compresses about as well as a real page. */
    public static String page(int size) {
        var random = new Random(size);
        var page = new StringBuilder();
        while (page.length() < size) {
            page.append("<ul><li><a href=\"/products/")
                    .append(random.nextInt(10_000))
                    .append("\">");
            random.ints(8, 0, WORDS.size())
                    .forEach(at -> page.append(WORDS.get(at)).append(' '));
            page.append("</a></li></ul>\n");
        }
        return page.substring(0, size);
    }

    public ServerUnderTest d2o() {
        return testbed.d2o(hosts("common.conf", "d2o.conf"));
    }

    public ServerUnderTest d2oWithStoreOnRedis() {
        return testbed.d2o("store.redis: redis://127.0.0.1:" + redis.port() + "\n" + hosts("d2o.conf"));
    }

    public ServerUnderTest h2o() {
        return testbed.h2o(hosts("common.conf"));
    }

    public ServerUnderTest nginx() {
        return testbed.server("nginx", 1, port -> nginxCommand("nginx.conf", port));
    }

    private String hosts(String... files) {
        var config = new StringBuilder("hosts:\n  default:\n    paths:\n");
        for (String file : files) config.append(resource(file).indent(6));
        return config.toString();
    }

    private List<String> nginxCommand(String file, int port) {
        Path config = folder.write(file, resource(file).replace("@PORT@", "" + port));
        return List.of("/usr/sbin/nginx", "-e", "stderr", "-c", "" + config);
    }

    private String resource(String file) {
        Path path = Launcher.HOME.resolve("test/resources/bench/features/" + file);
        return filled(Unchecked.get(() -> Files.readString(path)));
    }

    private String filled(String config) {
        return config.replace("@FOLDER@", "" + folder.path())
                .replace("@BACKEND@", "127.0.0.1:" + backendPort)
                .replace("@REDIS@", "" + redis.port());
    }

    /** Debian puts the version into its name. */
    private static String phpFpm() {
        return Unchecked.get(() -> {
            try (var programs = Files.newDirectoryStream(Path.of("/usr/sbin"), "php-fpm*")) {
                return programs.iterator().next().toString();
            }
        });
    }

    @Override
    public void close() {
        php.close();
        backend.close();
        redis.close();
        folder.close();
    }
}
