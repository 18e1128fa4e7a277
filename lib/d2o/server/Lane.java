package d2o.server;

import d2o.core.Exchange;
import d2o.core.Loop;
import d2o.core.OpenExchanges;
import d2o.core.Site;
import d2o.http.Failure;
import io.netty.util.concurrent.Future;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** The connections of one loop. Its methods may be called from any thread. */
final class Lane {
    private final Loop loop;
    private final Runnable onClosed;
    private final Set<Guest> members = new LinkedHashSet<>();

    /** Includes those that are still on their way to the loop. */
    private final AtomicInteger size = new AtomicInteger();

    Lane(Loop loop, Runnable onClosed) {
        this.loop = loop;
        this.onClosed = onClosed;
    }

    Loop loop() {
        return loop;
    }

    int size() {
        return size.get();
    }

    void add(Arrival arrival) {
        size.incrementAndGet();
        loop.execute(() -> register(arrival));
    }

    /** For a connection that began on this loop. Call it there. */
    void adopt(Guest guest) {
        size.incrementAndGet();
        track(guest);
    }

    /** Runs {@code action} later, on the loop, for the oldest connection first. */
    void forEach(Consumer<Guest> action) {
        loop.execute(() -> List.copyOf(members).forEach(action));
    }

    /** Whether {@code site} has a request here, or may still get one. */
    Future<Boolean> serves(Site site) {
        return loop.eventLoop()
                .submit(() -> !OpenExchanges.ofThisLoop().of(site).isEmpty()
                        || members.stream().anyMatch(guest -> guest.passage().leadsTo(site)));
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
                    .filter(guest -> guest.passage().leadsTo(site))
                    .forEach(Guest::abort);
            return open.size();
        });
    }

    private void register(Arrival arrival) {
        loop.eventLoop().register(arrival.channel()).addListener(registration -> {
            if (registration.isSuccess()) arrival.begin();
        });
        track(arrival);
    }

    private void track(Guest guest) {
        members.add(guest);
        guest.channel().closeFuture().addListener(_ -> {
            members.remove(guest);
            onClosed.run();
            size.decrementAndGet();
        });
    }
}
