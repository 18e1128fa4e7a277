package d2o.handler.status;

import d2o.core.Exchange;
import d2o.core.service.StatusReporter;
import d2o.http.Failure;
import d2o.loop.Loop;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** Asks every loop for its sample. A loop that a script holds must not hold up the page that would show it. */
final class SampleCollector {
    static final Duration TIMEOUT = Duration.ofSeconds(2);

    private final Exchange exchange;
    private final RequestTracker tracker;
    private final Set<StatusSection> sections;
    private final List<StatusReporter> reporters;
    private final List<CompletableFuture<LoopSample>> answers = new ArrayList<>();

    SampleCollector(Exchange exchange, RequestTracker tracker, Set<StatusSection> sections) {
        this.exchange = exchange;
        this.tracker = tracker;
        this.sections = sections;
        this.reporters = exchange.site().services().reporters();
    }

    /** {@code receiver} runs on the exchange's loop, with the samples that came in time. */
    void run(Consumer<List<LoopSample>> receiver) {
        Loop home = exchange.loop();
        for (Loop loop : home.platform().loops()) {
            if (tracker.stateOf(loop).collections().tryAcquire()) answers.add(ask(loop));
        }
        CompletableFuture<Void> all = CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new));
        Future<?> deadline = home.schedule(TIMEOUT, () -> all.complete(null));
        all.whenCompleteAsync(
                (_, failure) -> {
                    deadline.cancel(false);
                    if (failure != null) exchange.fail(Failure.of(failure));
                    else receiver.accept(samples());
                },
                home);
    }

    private CompletableFuture<LoopSample> ask(Loop loop) {
        long askedAt = System.nanoTime();
        RequestTracker.LoopState state = tracker.stateOf(loop);
        return CompletableFuture.supplyAsync(
                () -> {
                    state.collections().release();
                    return LoopSample.take(loop, askedAt, state, sections, reporters);
                },
                loop);
    }

    private List<LoopSample> samples() {
        return answers.stream()
                .filter(answer -> answer.state() == Future.State.SUCCESS)
                .map(Future::resultNow)
                .toList();
    }
}
