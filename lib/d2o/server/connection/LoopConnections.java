package d2o.server.connection;

import d2o.core.Exchange;
import d2o.core.OpenExchanges;
import d2o.core.Site;
import d2o.http.Failure;
import d2o.loop.Loop;
import io.netty.util.concurrent.Future;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** The connections of one loop. Its methods may be called from any thread. */
final class LoopConnections {
    private final Loop loop;
    private final Runnable onClosed;
    private final Set<TrackedConnection> members = new LinkedHashSet<>();

    /** Includes those that are still on their way to the loop. */
    private final AtomicInteger size = new AtomicInteger();

    LoopConnections(Loop loop, Runnable onClosed) {
        this.loop = loop;
        this.onClosed = onClosed;
    }

    Loop loop() {
        return loop;
    }

    int size() {
        return size.get();
    }

    void add(ConnectionSetup setup) {
        size.incrementAndGet();
        loop.execute(() -> register(setup));
    }

    /** For a connection that began on this loop. Call it there. */
    void adopt(TrackedConnection trackedConnection) {
        size.incrementAndGet();
        track(trackedConnection);
    }

    /** Runs {@code action} later, on the loop, for the oldest connection first. */
    void forEach(Consumer<TrackedConnection> action) {
        loop.execute(() -> List.copyOf(members).forEach(action));
    }

    /** Whether {@code site} has a request here, or may still get one. */
    Future<Boolean> serves(Site site) {
        return loop.eventLoop()
                .submit(() -> !OpenExchanges.ofThisLoop().of(site).isEmpty()
                        || members.stream()
                                .anyMatch(trackedConnection ->
                                        trackedConnection.routing().leadsTo(site)));
    }

    /** Ends all that {@link #serves} looks for, and counts the requests. */
    Future<Integer> abandon(Site site) {
        return loop.eventLoop().submit(() -> {
            Failure cause = Failure.client(503, "a reload ended the request");
            List<Exchange> open = OpenExchanges.ofThisLoop().of(site);
            for (Exchange exchange : open) {
                exchange.transport().abort(cause);
                exchange.end(cause);
            }
            List.copyOf(members).stream()
                    .filter(trackedConnection -> trackedConnection.routing().leadsTo(site))
                    .forEach(TrackedConnection::abort);
            return open.size();
        });
    }

    private void register(ConnectionSetup setup) {
        loop.eventLoop().register(setup.channel()).addListener(registration -> {
            if (registration.isSuccess()) setup.begin();
        });
        track(setup);
    }

    private void track(TrackedConnection trackedConnection) {
        members.add(trackedConnection);
        trackedConnection.channel().closeFuture().addListener(_ -> {
            members.remove(trackedConnection);
            onClosed.run();
            size.decrementAndGet();
        });
    }
}
