package d2o.loop;

import d2o.metrics.Counters;

/** Where errors and notices go. Safe from any thread or Fiber; never waits and takes no lock. */
@FunctionalInterface
public interface ErrorLog {
    /**
     * Writes one entry. Control characters are escaped and further lines are indented, so that a client's text cannot
     * pass for an entry of its own.
     */
    void log(String message);

    /** Says where to count the entries that get lost. A log exists before the server whose counters these are. */
    default void countDropsIn(Counters counters) {}
}
