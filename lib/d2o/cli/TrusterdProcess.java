package d2o.cli;

import static java.util.stream.Collectors.joining;

import d2o.cli.process.Daemon;
import d2o.cli.process.ForegroundServer;
import d2o.config.ConfigError;
import d2o.config.Scope;
import d2o.loop.ErrorLog;
import d2o.server.TrusterdHost;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** Adds what only the owner of a process may do: signals, the change of user, forking, and leaving the terminal. */
final class TrusterdProcess extends TrusterdHost {
    private static final String FORKS = "d2o.forks";

    private final List<String> commandLine;

    /** One signal stops the servers of all threads. */
    private final Set<Runnable> stops = ConcurrentHashMap.newKeySet();

    /** A start changes the user, so servers start one at a time. */
    private final ReentrantLock starting = new ReentrantLock();

    private volatile boolean detaching;

    TrusterdProcess(ErrorLog log, List<String> commandLine) {
        super(log);
        this.commandLine = commandLine;
    }

    @Override
    public void serve(Scope global, Runnable stop, IntConsumer whileServing) {
        stops.add(stop);
        starting.lock();
        try {
            ForegroundServer.serve(global, () -> stops.forEach(Runnable::run), server -> {
                if (detaching) release();
                starting.unlock();
                whileServing.accept(port(server));
            });
        } finally {
            if (starting.isHeldByCurrentThread()) starting.unlock();
            stops.remove(stop);
        }
    }

    @Override
    public void detach() {
        detaching = true;
        if (Daemon.isThisProcess()) return;
        try {
            System.exit(Daemon.start(TrusterdCommand.class, commandLine));
        } catch (IOException | InterruptedException e) {
            throw new ConfigError(null, "cannot start the daemon: " + e.getMessage());
        }
    }

    @Override
    public List<Long> inheritedForks() {
        String results = System.getProperty(FORKS);
        return results == null
                ? List.of()
                : Stream.of(results.split(",", -1)).map(Long::valueOf).toList();
    }

    @Override
    public List<String> forkCommand(List<Long> earlier) {
        String results = earlier.stream().map(pid -> pid + ",").collect(joining()) + "0";
        return Daemon.commandWith(FORKS + "=" + results, TrusterdCommand.class, commandLine);
    }

    private void release() {
        detaching = false;
        try {
            Daemon.release();
        } catch (IOException e) {
            throw new ConfigError(null, "cannot become a daemon: " + ConfigError.reason(e));
        }
    }
}
