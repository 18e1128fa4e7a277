package d2o.handler.status;

import static java.util.Objects.requireNonNull;

import d2o.core.Connection.Address;
import d2o.core.Exchange;
import d2o.core.ExchangeObserver;
import d2o.core.Timeline.Step;
import d2o.core.service.Service;
import d2o.core.service.StatusReporter;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.log.RequestMetrics;
import d2o.loop.Loop;
import d2o.loop.Platform;
import io.netty.handler.ssl.OpenSsl;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** Follows every request of a config that has a status handler. Other configs have no tracker, and pay nothing. */
final class RequestTracker implements ExchangeObserver, Service, StatusReporter {
    private static final Table TABLE =
            new Table("requests", "Requests in flight", List.of("Client", "Request", "Protocol", "State", "For (ms)"));
    private static final int MAX_OPEN_COLLECTIONS = 256;
    private static final int MAX_TARGET_SHOWN = 200;

    /**
     * What one loop keeps.
     *
     * @param inFlight the oldest first
     * @param collections bounds the questions that pile up before a loop that does not answer
     */
    record LoopState(Set<Exchange> inFlight, PhaseTimes phases, Semaphore collections) {}

    record Run(Instant since, String tlsLibrary, List<LoopState> loopStates) {}

    private final boolean timesPhases;
    private volatile @Nullable Run run;

    RequestTracker(boolean timesPhases) {
        this.timesPhases = timesPhases;
    }

    @Override
    public void start(Platform platform) {
        List<LoopState> loopStates = platform.loops().stream()
                .map(_ -> new LoopState(new LinkedHashSet<>(), new PhaseTimes(), new Semaphore(MAX_OPEN_COLLECTIONS)))
                .toList();
        run = new Run(Instant.now(), OpenSsl.isAvailable() ? OpenSsl.versionString() : "JDK", loopStates);
    }

    Run run() {
        return requireNonNull(run);
    }

    LoopState stateOf(Loop loop) {
        return run().loopStates().get(loop.index());
    }

    @Override
    public void started(Exchange exchange) {
        stateOf(exchange.loop()).inFlight().add(exchange);
    }

    @Override
    public void ended(Exchange exchange) {
        LoopState state = stateOf(exchange.loop());
        state.inFlight().remove(exchange);
        if (timesPhases && !RequestMetrics.isLeftOut(exchange)) state.phases().add(exchange);
    }

    @Override
    public Table table() {
        return TABLE;
    }

    @Override
    public void report(Loop loop, Rows rows) {
        for (Exchange exchange : stateOf(loop).inFlight()) {
            if (!RequestMetrics.isLeftOut(exchange)) rows.add(() -> cells(exchange));
        }
    }

    private static List<?> cells(Exchange exchange) {
        Request request = exchange.originalRequest();
        Address client = exchange.connection().remote();
        String target = request.authority() + request.target().rawPath();
        if (target.length() > MAX_TARGET_SHOWN) target = target.substring(0, MAX_TARGET_SHOWN) + "...";
        long now = System.nanoTime();
        return List.of(
                client == null ? "Unix socket" : client.host(),
                Octets.toText(request.method() + " " + target),
                request.version().text(),
                exchange.outcome().response() == null ? "handling" : "sending",
                (now - exchange.timeline().at(Step.REQUEST_BEGIN).orElse(now)) / 1_000_000);
    }
}
