package d2o.handler.fastcgi;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import d2o.config.Attributes;
import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.config.User;
import d2o.core.service.Service;
import d2o.http.Authority;
import d2o.loop.Backoff;
import d2o.loop.ErrorLog;
import d2o.loop.Platform;
import d2o.os.ChildProcess;
import d2o.os.Installation;
import d2o.os.PrivilegedAction;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An application that is kept running for as long as the config. The {@link ApplicationLauncher} starts it, and sees to its end. */
final class SpawnedApplication implements Service {
    private static final Pattern SHARED_FILE = Pattern.compile("(?<![^\\s;&|(=])(?:\\./)?(share/h2o/[\\w./-]+)");
    private static final int LOG_CHUNK_CHARS = 8192;

    /** A little longer than the {@link ApplicationLauncher} waits before it uses force. */
    private static final Duration STOP_LIMIT = Duration.ofSeconds(7);

    private static final Duration FIRST_PAUSE = Duration.ofMillis(100);

    /** After a run of this length, the pauses before a new start begin at the shortest again. */
    private static final Duration SOUND_LIFETIME = Duration.ofSeconds(10);

    private final Backoff backoff = new Backoff(FIRST_PAUSE);
    private final Node command;
    private final PrivilegedAction spawner;
    private volatile @Nullable String socket;
    private @Nullable ChildProcess child;
    private volatile boolean closing;

    private SpawnedApplication(Node command, PrivilegedAction spawner) {
        this.command = command;
        this.spawner = spawner;
    }

    static SpawnedApplication parse(Node node, Scope scope) {
        Optional<Attributes> keys =
                node.isMapping() ? Optional.of(node.attributes("command", "user")) : Optional.empty();
        Node command = keys.map(known -> known.require("command")).orElse(node);
        if (command.text().isBlank() || command.text().indexOf(0) >= 0) throw command.expected("a command");
        Optional<Node> user = keys.flatMap(known -> known.get("user"));
        user.ifPresent(User::named);
        PrivilegedAction spawner = spawner(command.text(), User.idOfServer(scope), user.map(Node::text));
        scope.declare(spawner);
        return new SpawnedApplication(command, spawner);
    }

    /** By its place, as the command may hold secrets. */
    String name() {
        return "application spawned at " + command.position().file() + ":"
                + command.position().line();
    }

    Authority address() {
        return FastCgiDirectives.unixSocket(requireNonNull(socket));
    }

    @Override
    public void start(Platform platform) {
        try {
            launch(platform);
        } catch (IOException e) {
            throw command.error("cannot start the command: " + ConfigError.reason(e))
                    .in("fastcgi.spawn");
        }
    }

    @Override
    public synchronized void close() {
        closing = true;
        if (child == null) return;
        endGroupOf(child);
        child.awaitExit(STOP_LIMIT);
    }

    private synchronized void launch(Platform platform) throws IOException {
        if (closing) return;
        ChildProcess started = platform.privileges().run(spawner);
        child = started;
        BufferedReader output = new BufferedReader(new InputStreamReader(started.output(), UTF_8));
        socket = awaitSocket(output);
        long startedAt = System.nanoTime();
        Thread.ofPlatform().daemon().name("d2o-fastcgi-log").start(() -> follow(output, platform.errorLog()));
        // Not the end of its output, which workers that outlive their master would keep open.
        started.exitCode().thenAccept(status -> {
            endGroupOf(started);
            if (System.nanoTime() - startedAt >= SOUND_LIFETIME.toNanos()) backoff.reset();
            relaunchLater(platform, "has exited with status " + status);
        });
    }

    private void relaunchLater(Platform platform, String fault) {
        if (closing) return;
        long pause = backoff.next().toMillis();
        platform.errorLog().log("FastCGI %s %s; starting it again in %d ms".formatted(name(), fault, pause));
        CompletableFuture.delayedExecutor(
                        pause, MILLISECONDS, Thread.ofPlatform().daemon()::start)
                .execute(() -> {
                    try {
                        launch(platform);
                    } catch (IOException e) {
                        relaunchLater(platform, "could not start: " + ConfigError.reason(e));
                    }
                });
    }

    /** The {@link ApplicationLauncher}'s watcher waits for this. */
    private static void endGroupOf(ChildProcess application) {
        try {
            application.input().close();
        } catch (IOException _) {
            // The pipe is gone already, which is all that closing it was for.
        }
    }

    /** It is the same before and after the server gives up root, so that a reload may ask for it again. */
    private static PrivilegedAction spawner(String command, int serverId, Optional<String> user) {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String classes = Path.of(URI.create(ApplicationLauncher.class
                        .getProtectionDomain()
                        .getCodeSource()
                        .getLocation()
                        .toString()))
                .toString();
        List<String> words = new ArrayList<>(List.of("/usr/bin/env", "H2O_ROOT=" + Installation.root()));
        // For share/h2o/fastcgi-cgi, whose user may be unable to search for a JDK or to build.
        words.addAll(List.of("D2O_JAVA=" + java, "D2O_CLASSES=" + classes));
        words.addAll(List.of(java, "-cp", classes, "--enable-native-access=ALL-UNNAMED"));
        words.addAll(List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"));
        words.add("-Djava.io.tmpdir=" + System.getProperty("java.io.tmpdir"));
        words.addAll(List.of(ApplicationLauncher.class.getName(), withSharedFilesFound(command), "" + serverId));
        user.ifPresent(words::add);
        return new PrivilegedAction(PrivilegedAction.Kind.RUN_AND_READ, words);
    }

    /** Configs that were written to run in H2O's source tree name its helpers by relative paths. */
    private static String withSharedFilesFound(String command) {
        return SHARED_FILE
                .matcher(command)
                .replaceAll(file -> Matcher.quoteReplacement(
                        Files.exists(Path.of(file.group())) ? file.group() : "\"$H2O_ROOT\"/" + file.group(1)));
    }

    private static String awaitSocket(BufferedReader output) throws IOException {
        String complaint = "its starter ended without a word";
        for (String line = output.readLine(); line != null; line = output.readLine()) {
            if (line.startsWith(ApplicationLauncher.READY)) return line.substring(ApplicationLauncher.READY.length());
            complaint = line;
        }
        output.close();
        throw new IOException(complaint);
    }

    private void follow(Reader output, ErrorLog log) {
        char[] chunk = new char[LOG_CHUNK_CHARS];
        try (output) {
            for (int length = output.read(chunk); length >= 0; length = output.read(chunk)) {
                String text = new String(chunk, 0, length).strip();
                if (!text.isEmpty()) log.log("FastCGI " + name() + ": " + text);
            }
        } catch (IOException e) {
            log.log("FastCGI " + name() + ": cannot read its output: " + e.getMessage());
        }
    }
}
