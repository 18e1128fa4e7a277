package d2o.cli.process;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.config.yaml.ConfigFile;
import d2o.server.Features;
import d2o.server.ProcessSettings;
import d2o.server.reload.ReloadOutcomes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Reads a YAML config again at each SIGHUP or {@code d2o reload}, or when its files change. A newer request replaces a
 * load that is under way.
 */
final class Reloader implements AutoCloseable {
    private static final String FAILED = "the reload failed; the previous config is still serving";

    private final Path file;
    private final Semaphore signals = new Semaphore(0);
    private final Map<String, String> processSettings = new HashMap<>();
    private @Nullable ControlSocket control;
    private @Nullable ConfigWatcher watch;
    private @Nullable ReloadOutcomes outcomes;
    private long lastPoll = System.nanoTime();
    private volatile boolean stopping;

    /** From now on, a SIGHUP no longer ends the process. */
    Reloader(Path file) {
        this.file = file;
        Signal.HUP.trap(signals::release);
    }

    Scope loadFirst(boolean watching) {
        Scope global = ConfigFile.load(file, Features.ALL);
        processSettings.putAll(processSettingsOf(global));
        if (watching) watch = new ConfigWatcher(global);
        control = ControlSocket.open(file, signals::release, System.err::println);
        return global;
    }

    void stop() {
        stopping = true;
        signals.release();
    }

    /** Returns after {@link #stop}. */
    void reloadUntilStopped(ForegroundServer.Running running) {
        outcomes = new ReloadOutcomes(running.server().platform().metrics());
        try {
            while (!stopping) {
                boolean signalled = signals.tryAcquire(
                        watch == null ? Long.MAX_VALUE : ConfigWatcher.INTERVAL.toNanos(), NANOSECONDS);
                if (signalled || hasChanged()) reload(running);
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        } finally {
            close();
        }
    }

    @Override
    public void close() {
        if (control != null) control.close();
    }

    private synchronized boolean hasChanged() {
        if (watch == null || System.nanoTime() - lastPoll < ConfigWatcher.INTERVAL.toNanos()) return false;
        lastPoll = System.nanoTime();
        return watch.hasSettledChange();
    }

    /** Asked by the threads that load scripts. */
    private boolean isOutdated() {
        if (hasChanged()) signals.release();
        return stopping || signals.availablePermits() > 0;
    }

    private void reportOutcome(ForegroundServer.Running running, boolean succeeded, List<String> lines) {
        if (outcomes != null) outcomes.count(succeeded);
        lines.forEach(running.output().log()::log);
        running.supervisor().ready(lines.getLast());
        if (control != null) control.answer(succeeded, lines);
    }

    private void reload(ForegroundServer.Running running) {
        signals.drainPermits();
        if (stopping) return;
        // Only those who asked before the config is read can be told that this reload was theirs.
        if (control != null) control.beginReload();
        running.supervisor().reloading();
        if (watch != null) watch.loading();
        running.output().reopen(running.privileges());
        List<String> urls = running.server().urls();
        Scope global = new Scope(Features.ALL);
        try {
            running.server().reload(ConfigFile.load(file, global, running.privileges()), this::isOutdated);
        } catch (CancellationException _) {
            running.output()
                    .log()
                    .log("the reload was given up, as "
                            + (stopping ? "the server is stopping" : "a newer one replaces it"));
            return;
        } catch (RuntimeException | LinkageError e) {
            String report = e instanceof ConfigError error ? error.report() : "internal error: " + e;
            if (watch != null) watch.failed(global, report);
            reportOutcome(running, false, List.of(report, FAILED));
            return;
        }
        if (watch != null) watch.loaded(global);
        List<String> lines = new ArrayList<>(global.notices());
        processSettingsOf(global).forEach((name, value) -> {
            if (!value.equals(processSettings.get(name))) lines.add(name + " has changed, which takes a restart");
        });
        running.server().urls().stream()
                .filter(url -> !urls.contains(url))
                .forEach(url -> lines.add("listening on " + url));
        lines.add("reloaded " + file + " (generation " + running.server().generation() + ")");
        reportOutcome(running, true, lines);
    }

    private static Map<String, String> processSettingsOf(Scope global) {
        Map<String, String> values = new HashMap<>();
        for (var directive : ProcessSettings.ALL) {
            values.put(
                    directive.getKey(),
                    global.get(directive.getValue()).map(Node::text).orElse(""));
        }
        return values;
    }
}
