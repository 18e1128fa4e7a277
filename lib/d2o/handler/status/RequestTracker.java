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
    private static final int MAX_OPEN_SURVEYS = 256;
    private static final int MAX_TARGET_SHOWN = 200;

    /**
     * What one loop keeps.
     *
     * @param inFlight the oldest first
     * @param collections bounds the questions that pile up before a loop that does not answer
     */
    record Ledger(Set<Exchange> inFlight, RequestTotals tally, Semaphore collections) {}

    record Run(Instant since, String tlsLibrary, List<Ledger> ledgers) {}

    /** Marks a poll by the page, which would otherwise be all that an idle server shows. */
    private record LeftOut() {}

    private final boolean timesPhases;
    private volatile @Nullable Run run;

    RequestTracker(boolean timesPhases) {
        this.timesPhases = timesPhases;
    }

    @Override
    public void start(Platform platform) {
        List<Ledger> ledgers = platform.loops().stream()
                .map(_ -> new Ledger(new LinkedHashSet<>(), new RequestTotals(), new Semaphore(MAX_OPEN_SURVEYS)))
                .toList();
        run = new Run(Instant.now(), OpenSsl.isAvailable() ? OpenSsl.versionString() : "JDK", ledgers);
    }

    Run run() {
        return requireNonNull(run);
    }

    Ledger ledger(Loop loop) {
        return run().ledgers().get(loop.index());
    }

    void leaveOut(Exchange exchange) {
        exchange.attach(new LeftOut());
    }

    @Override
    public void started(Exchange exchange) {
        ledger(exchange.loop()).inFlight().add(exchange);
    }

    @Override
    public void ended(Exchange exchange) {
        Ledger ledger = ledger(exchange.loop());
        ledger.inFlight().remove(exchange);
        if (isLeftOut(exchange)) return;
        ledger.tally().count(exchange);
        if (timesPhases) ledger.tally().timePhases(exchange);
    }

    @Override
    public Table table() {
        return TABLE;
    }

    @Override
    public void report(Loop loop, Rows rows) {
        for (Exchange exchange : ledger(loop).inFlight()) {
            if (!isLeftOut(exchange)) rows.add(() -> cells(exchange));
        }
    }

    private static boolean isLeftOut(Exchange exchange) {
        return exchange.attachment(LeftOut.class) != null;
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
