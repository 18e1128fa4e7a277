package d2o.cli.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import d2o.config.ConfigError;
import d2o.config.User;
import d2o.loop.ErrorLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where {@code d2o reload} reaches a server. Its abstract address holds the name of the config, so it needs no setting,
 * leaves no file, and is found even if the config is broken. The client sends {@link #RELOAD}. The server answers with
 * an exit code on one line, then the text to print.
 */
public final class ControlSocket implements AutoCloseable {
    public static final String RELOAD = "reload\n";

    private static final String PREFIX = "@d2o/";
    private static final int MAX_WAITING = 64;
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(1);

    private final UnixSocket listener;
    private final Runnable reload;
    private final List<UnixSocket> waiting = new ArrayList<>();

    /** How many of the waiting clients asked before the present reload began. */
    private int covered;

    private boolean closed;

    private ControlSocket(UnixSocket listener, Runnable reload) {
        this.listener = listener;
        this.reload = reload;
    }

    public static boolean isSupported() {
        return System.getProperty("os.name").equals("Linux");
    }

    /** Null if there can be none; the server does without. */
    static @Nullable ControlSocket open(Path config, Runnable reload, ErrorLog log) {
        if (!isSupported()) return null;
        // The random part lets several servers share a config, and keeps others from taking the name first.
        String name = PREFIX + String.join("/", keysOf(config)) + "/"
                + Long.toHexString(ThreadLocalRandom.current().nextLong());
        try {
            ControlSocket control = new ControlSocket(UnixSocket.listen(name), reload);
            Thread.ofPlatform().name("d2o-control").daemon().start(control::acceptUntilClosed);
            return control;
        } catch (IOException e) {
            log.log("warning: \"d2o reload\" will not find this server: " + ConfigError.reason(e));
            return null;
        }
    }

    /** The addresses of the servers that were started with this config. */
    public static List<String> addressesFor(Path config) throws IOException {
        List<String> keys = keysOf(config);
        try (Stream<String> sockets = Files.lines(Path.of("/proc/net/unix"), ISO_8859_1)) {
            return sockets.map(line -> line.substring(line.lastIndexOf(' ') + 1))
                    .filter(name -> name.startsWith(PREFIX) && keys.stream().anyMatch(name::contains))
                    .distinct()
                    .toList();
        }
    }

    /** Both as it is named and with links resolved, since a deploy may point a link elsewhere. */
    private static List<String> keysOf(Path config) {
        Path named = config.toAbsolutePath().normalize();
        Path real;
        try {
            real = config.toRealPath();
        } catch (IOException _) {
            real = named;
        }
        return Stream.of(named, real)
                .map(path ->
                        UUID.nameUUIDFromBytes(path.toString().getBytes(UTF_8)).toString())
                .toList();
    }

    synchronized void beginReload() {
        covered = waiting.size();
    }

    synchronized void answer(boolean succeeded, List<String> lines) {
        List<UnixSocket> clients = waiting.subList(0, covered);
        clients.forEach(client -> reply(client, succeeded ? ExitCode.OK : ExitCode.CONFIG, String.join("\n", lines)));
        clients.clear();
        covered = 0;
    }

    @Override
    public synchronized void close() {
        if (closed) return;
        closed = true;
        listener.shutDown();
        waiting.forEach(client -> reply(client, ExitCode.UNAVAILABLE, "the server is stopping"));
        waiting.clear();
    }

    private synchronized boolean isClosed() {
        return closed;
    }

    private void acceptUntilClosed() {
        try (listener) {
            while (!isClosed()) {
                try {
                    admit(listener.accept());
                } catch (IOException _) {
                    // The usual cause is that descriptors have run out.
                    if (!isClosed()) LockSupport.parkNanos(PAUSE_AFTER_FAILURE.toNanos());
                }
            }
        }
    }

    /** Takes ownership of {@code client}. Those who could send SIGHUP may ask, and nobody else is waited for. */
    private void admit(UnixSocket client) {
        try {
            int uid = client.peer().uid();
            if (uid != 0 && uid != User.currentId()) {
                reply(client, ExitCode.NO_PERMISSION, "only root and the server's own user may reload it");
            } else if (client.receive(RELOAD.length()).equals(RELOAD)) {
                enqueue(client);
            } else {
                client.close();
            }
        } catch (IOException _) {
            client.close();
        }
    }

    private synchronized void enqueue(UnixSocket client) {
        if (closed || waiting.size() == MAX_WAITING) {
            reply(client, ExitCode.UNAVAILABLE, closed ? "the server is stopping" : "too many reloads are waiting");
            return;
        }
        waiting.add(client);
        reload.run();
    }

    private static void reply(UnixSocket client, int exitCode, String text) {
        try (client) {
            client.send(exitCode + "\n" + text + "\n");
        } catch (IOException _) {
            // It has given up waiting.
        }
    }
}
