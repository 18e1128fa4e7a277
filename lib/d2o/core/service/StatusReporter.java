package d2o.core.service;

import d2o.loop.Loop;
import java.util.List;
import java.util.function.Supplier;

/** A {@link Service} that fills one table of the status page. */
public interface StatusReporter {
    /**
     * @param key names the table in the status JSON
     * @param perLoop false if the rows are those of the whole server, so that only the first loop is asked for them
     */
    record Table(String key, String title, List<String> columns, boolean perLoop) {
        public Table(String key, String title, List<String> columns) {
            this(key, title, columns, true);
        }

        public static Table ofServer(String key, String title, List<String> columns) {
            return new Table(key, title, columns, false);
        }
    }

    /** Counts every row, but asks for the cells of only the first few. */
    @FunctionalInterface
    interface Rows {
        /** @param cells gives one for each column, during this call or never: a number, or else shown as text */
        void add(Supplier<List<?>> cells);
    }

    Table table();

    /** Adds the rows of one loop. Called on that loop, about once a second while someone is looking. */
    void report(Loop loop, Rows rows);
}
