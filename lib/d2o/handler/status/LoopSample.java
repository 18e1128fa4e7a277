package d2o.handler.status;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import d2o.core.service.StatusReporter;
import d2o.loop.Loop;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/**
 * One loop's part of the figures: a copy, made on that loop, for another thread to read.
 *
 * @param delayNanos how long the loop took to get round to it
 * @param tables one for each reporter, in their order
 */
record LoopSample(int loop, long delayNanos, PhaseTimes phases, List<JsonObject> requests, List<TableRows> tables) {
    private static final int MAX_REQUESTS = 1000;
    private static final int MAX_ROWS = 100;

    static final class TableRows implements StatusReporter.Rows {
        private final int loop;
        private final JsonArray shown = new JsonArray();
        private final boolean perLoop;
        private int total;

        private TableRows(int loop, boolean perLoop) {
            this.perLoop = perLoop;
            this.loop = loop;
        }

        @Override
        public void add(Supplier<List<?>> cells) {
            if (++total > MAX_ROWS) return;
            JsonArray row = new JsonArray();
            for (Object cell : cells.get()) {
                if (cell instanceof Number number && Double.isFinite(number.doubleValue())) row.add(number);
                else row.add(String.valueOf(cell));
            }
            if (perLoop) row.add(loop);
            shown.add(row);
        }

        /** In a table that is per loop, each has the loop's number as its last cell. */
        JsonArray shown() {
            return shown;
        }

        int total() {
            return total;
        }
    }

    static LoopSample take(
            Loop loop,
            long askedAt,
            RequestTracker.LoopState state,
            Set<StatusSection> sections,
            List<StatusReporter> reporters) {
        long delay = System.nanoTime() - askedAt;
        List<JsonObject> requests = state.inFlight().stream()
                .limit(sections.contains(StatusSection.REQUESTS) ? MAX_REQUESTS : 0)
                .map(RequestJson::of)
                .toList();
        List<TableRows> tables = new ArrayList<>();
        for (StatusReporter reporter : reporters) {
            boolean perLoop = reporter.table().perLoop();
            TableRows rows = new TableRows(loop.index(), perLoop);
            if (sections.contains(StatusSection.LIVE) && (perLoop || loop.index() == 0)) reporter.report(loop, rows);
            tables.add(rows);
        }
        return new LoopSample(loop.index(), delay, new PhaseTimes().add(state.phases()), requests, tables);
    }
}
