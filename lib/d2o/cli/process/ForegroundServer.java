package d2o.cli.process;

import d2o.cli.root.RootHelperClient;
import d2o.config.Scope;
import d2o.config.User;
import d2o.loop.ErrorLog;
import d2o.os.Privileges;
import d2o.server.ProcessSettings;
import d2o.server.Server;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Serves in the foreground until a signal says stop. */
public final class ForegroundServer {
    /** A server with what its process adds. */
    record Running(Server server, ErrorOutput output, Privileges privileges, SystemdNotifier supervisor) {}

    private ForegroundServer() {}

    /** Throws the {@code ConfigError} of any fault that can be found without serving. Root is given up for the scripts. */
    public static void check(Scope global) {
        UserSwitch.of(global);
        Optional<UserSwitch> account = User.toBecome(global).map(UserSwitch::new);
        ErrorOutput.check(global);
        global.get(ProcessSettings.PID_FILE).ifPresent(PidFile::check);
        ErrorLog terminal = System.err::println;
        try (var _ = new NettyLog(terminal)) {
            Server.check(global, terminal, () -> account.ifPresent(user -> user.become(terminal)));
        }
    }

    /** Serves a YAML config, and reloads it. Returns once the open requests have finished. */
    public static void serve(Path file, boolean watching, Runnable whenReady) {
        try (Reloader reloader = new Reloader(file)) {
            run(reloader.loadFirst(watching), file, reloader::stop, running -> {
                whenReady.run();
                reloader.reloadUntilStopped(running);
            });
        }
    }

    /**
     * Serves a program's config for as long as {@code whileServing} runs. A signal calls {@code stop}, which must make it
     * return.
     */
    public static void serve(Scope global, Runnable stop, Consumer<Server> whileServing) {
        run(global, null, stop, running -> {
            Signal.HUP.trap(() -> running.output().log().log("SIGHUP is ignored: a Ruby config takes a restart"));
            whileServing.accept(running.server());
        });
    }

    private static void run(Scope global, @Nullable Path file, Runnable stop, Consumer<Running> whileServing) {
        // Making a Fiber keeps one carrier busy, and may need another (FiberCreation).
        if (Runtime.getRuntime().availableProcessors() == 1) {
            System.getProperties().putIfAbsent("jdk.virtualThreadScheduler.parallelism", "2");
        }
        Optional<UserSwitch> account = UserSwitch.of(global);
        try (var output = new ErrorOutput(global, file == null);
                var _ = new NettyLog(output.log());
                var _ = new DirectMemoryMonitor(output);
                var pidFile = new PidFile(output.log());
                var privileges = new RootHelperClient(output.log())) {
            ErrorLog log = output.log();
            SystemdNotifier supervisor = new SystemdNotifier(log);
            if (account.isPresent()) privileges.startHelper(account.get().user(), global.privilegedActions(), file);
            try (var server = Server.open(global, log, privileges)) {
                AtomicBoolean stopping = new AtomicBoolean();
                trapSignals(
                        () -> {
                            stopping.set(true);
                            stop.run();
                        },
                        log);
                global.get(ProcessSettings.PID_FILE).ifPresent(pidFile::open);
                account.ifPresent(user -> user.become(log));
                try {
                    server.serve(account.isPresent(), stopping::get);
                } catch (CancellationException _) {
                    log.log("stopped while the handlers were loading");
                    return;
                }
                pidFile.write();
                logReady(global, server, log);
                supervisor.ready("serving");
                whileServing.accept(new Running(server, output, privileges, supervisor));
                supervisor.stopping();
            }
        }
    }

    private static void trapSignals(Runnable stop, ErrorLog log) {
        Signal.TERM.trap(stop);
        Signal.INT.trapOnce(() -> {
            log.log("finishing the open requests; interrupt again to stop at once");
            stop.run();
        });
    }

    private static void logReady(Scope global, Server server, ErrorLog log) {
        global.notices().forEach(log::log);
        server.urls().forEach(url -> log.log("listening on " + url));
        // H2O's words, which start-up scripts wait for.
        log.log("h2o server (pid:%s) is ready to serve requests with %s threads"
                .formatted(
                        ProcessHandle.current().pid(), server.platform().loops().size()));
    }
}
