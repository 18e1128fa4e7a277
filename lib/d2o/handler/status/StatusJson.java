package d2o.handler.status;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import d2o.core.Site;
import d2o.core.service.StatusReporter;
import d2o.log.RequestMetrics;
import d2o.loop.Platform;
import d2o.metrics.Metrics;
import d2o.os.Installation;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Puts the counters and the loops' samples together as one JSON object. */
final class StatusJson {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("dd/MMM/yyyy:HH:mm:ss xx", Locale.ENGLISH)
            .withZone(ZoneId.systemDefault());
    private static final List<Integer> PERCENTILES = List.of(0, 25, 50, 75, 99);

    // Monitoring expects H2O's names to be there before anything has been counted under them.
    private static final List<String> MAIN_COUNTERS = names(
            "",
            "connections max-connections listeners num-sessions soft-connection-limit soft-connection-limit.min-age");
    private static final List<String> SSL_COUNTERS = Stream.of(
                    names("ssl.alpn.", "h1 h2"),
                    names("ssl.handshake.", "full resume accumulated-time.full accumulated-time.resume"))
            .flatMap(List::stream)
            .toList();
    private static final List<String> EVENT_COUNTERS = Stream.of(
                    names("status-errors.", "400 401 403 404 405 416 417 421 500 502 503"),
                    names("http1-errors.", "request-timeout request-io-timeout"),
                    names("http2-errors.", "protocol internal flow-control settings-timeout stream-closed frame-size"),
                    names(
                            "http2-errors.",
                            "refused-stream cancel compression connect enhance-your-calm inadequate-security"),
                    names("http2.", "read-closed write-closed idle-timeout streaming-requests"),
                    names("connections.", "idle active shutdown idle-closed memory-closed address-refused"),
                    names("ssl.", "errors"))
            .flatMap(List::stream)
            .toList();

    private final int loops;
    private final Metrics metrics;
    private final Map<String, Long> counters;
    private final List<StatusReporter> reporters;
    private final RequestTracker.Run run;
    private final List<LoopSample> samples;
    private final Instant now = Instant.now();
    private final JsonObject json = new JsonObject();

    StatusJson(Platform platform, Site site, RequestTracker tracker, List<LoopSample> samples) {
        this.loops = platform.loops().size();
        this.metrics = platform.metrics();
        this.counters = platform.counters().snapshot();
        this.reporters = site.services().reporters();
        this.run = tracker.run();
        this.samples = samples;
    }

    String toJson(Set<StatusSection> sections) {
        PhaseTimes total = new PhaseTimes();
        samples.forEach(sample -> total.add(sample.phases()));
        for (StatusSection section : sections) {
            switch (section) {
                case MAIN -> addMain();
                case REQUESTS -> addRequests();
                case EVENTS -> addEvents();
                case DURATIONS -> addDurations(total);
                case SSL -> SSL_COUNTERS.forEach(this::addCounter);
                case LIVE -> addLive();
            }
        }
        return new GsonBuilder().serializeNulls().setPrettyPrinting().create().toJson(json) + "\n";
    }

    private void addMain() {
        json.addProperty("server-version", Installation.VERSION);
        json.addProperty("openssl-version", run.tlsLibrary());
        json.addProperty("current-time", TIME.format(now));
        json.addProperty("restart-time", TIME.format(run.since()));
        json.addProperty("uptime", Duration.between(run.since(), now).toSeconds());
        json.addProperty("generation", counters.get("generation"));
        json.addProperty("worker-threads", loops);
        MAIN_COUNTERS.forEach(this::addCounter);
    }

    private void addRequests() {
        JsonArray requests = new JsonArray();
        samples.forEach(sample -> sample.requests().forEach(requests::add));
        json.add("requests", requests);
    }

    private void addEvents() {
        Map<String, Long> events = new TreeMap<>(counters);
        EVENT_COUNTERS.forEach(name -> events.putIfAbsent(name, 0L));
        MAIN_COUNTERS.forEach(events::remove);
        SSL_COUNTERS.forEach(events::remove);
        events.remove("generation");
        events.forEach(json::addProperty);
    }

    private void addDurations(PhaseTimes total) {
        new TreeMap<>(PhaseTimes.PHASES).forEach((span, name) -> {
            for (int percentile : PERCENTILES) {
                json.addProperty(name + "-" + percentile, total.phase(span).getValueAtPercentile(percentile));
            }
        });
        JsonArray delays = new JsonArray();
        for (int loop = 0; loop < loops; loop++) delays.add(SampleCollector.TIMEOUT.toNanos());
        samples.forEach(sample -> delays.set(sample.loop(), new JsonPrimitive(sample.delayNanos())));
        json.add("evloop-latency-nanosec", delays);
    }

    /** The counts run from the start. The page takes their differences, so any number of people can watch. */
    private void addLive() {
        JsonObject responses = new JsonObject();
        RequestMetrics.countsByClass(metrics).forEach(responses::addProperty);
        JsonObject latency = new JsonObject();
        RequestMetrics.countsByDuration(metrics)
                .forEach((seconds, count) -> latency.addProperty(
                        Long.toString(Math.min(Math.round(seconds * 1e6), PhaseTimes.LONGEST)), count));
        JsonArray tables = new JsonArray();
        for (int index = 0; index < reporters.size(); index++) tables.add(table(index));

        json.addProperty("now", now.toEpochMilli());
        json.addProperty("silent-loops", loops - samples.size());
        json.add("responses", responses);
        json.add("latency", latency);
        json.add("tables", tables);
    }

    private JsonObject table(int index) {
        StatusReporter.Table declared = reporters.get(index).table();
        JsonArray columns = new JsonArray();
        declared.columns().forEach(columns::add);
        if (declared.perLoop()) columns.add("Loop");
        JsonArray rows = new JsonArray();
        samples.forEach(sample -> rows.addAll(sample.tables().get(index).shown()));

        JsonObject table = new JsonObject();
        table.addProperty("key", declared.key());
        table.addProperty("title", declared.title());
        table.addProperty(
                "total",
                samples.stream()
                        .mapToInt(sample -> sample.tables().get(index).total())
                        .sum());
        table.add("columns", columns);
        table.add("rows", rows);
        return table;
    }

    private void addCounter(String name) {
        json.addProperty(name, counters.getOrDefault(name, 0L));
    }

    private static List<String> names(String prefix, String words) {
        return Arrays.stream(words.split(" ")).map(word -> prefix + word).toList();
    }
}
