package d2o.core.service;

import d2o.loop.ErrorLog;
import d2o.loop.Platform;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * Something that lives as long as one compiled config: a log, a pool, the Ruby runtimes. Building one opens nothing.
 * In a reload, the new config's services start before the old ones close. These methods run off the event loops and may block.
 */
public interface Service {
    /** Finds the faults that can be found without side effects. Called in place of {@link #start} by {@code -t}. */
    default void check() {}

    /** Follows {@link #check}, once the process has given up root: loads the user's code, and serves nothing. */
    default void checkLoad(ErrorLog log) {}

    /** Opens what may take root. Throws a {@code ConfigError} to stop the start. */
    default void start(Platform platform) {}

    /**
     * Runs the user's code: after all services have started and the process has given up root, and before any request.
     * Throws a {@code ConfigError} to stop the start.
     *
     * @param cancelled polled from any thread; once it is true, this throws a {@code CancellationException}
     */
    default void load(Platform platform, BooleanSupplier cancelled) {}

    /** This config now takes the requests: the time to start what one config at a time may do. It must not fail. */
    default void activate(Platform platform) {}

    /** A newer config is about to be activated, or the server is stopping: this one only finishes its requests. */
    default void deactivate() {}

    /** Whether work for a request is still going on after its exchange has ended. A stop or a reload waits for it. */
    default boolean isBusy() {
        return false;
    }

    /** One line for the log about each piece of that work. */
    default List<String> unfinishedWork() {
        return List.of();
    }

    /** The files that it has been made from so far, which {@code --watch} looks at. Safe at any time. */
    default List<Path> sources() {
        return List.of();
    }

    /** Called after the last request, while the loops still run; also when the start failed or never happened. */
    default void close() {}
}
