package d2o.store;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets one caller compute a missing entry while the others wait for it. One leader stands for this server, and takes
 * a lease against the other servers. Each caller has at most a few flights, which bounds them.
 */
public final class SingleFlight {
    private static final Duration LEASE_POLL = Duration.ofMillis(50);

    /** One failure may be bad luck, so a follower takes over. After the second, the others do not try one by one. */
    private static final int MAX_FAILURES = 2;

    private sealed interface Outcome {}

    /** @param outdated whether the entry was set or deleted while this was computed */
    private record Value(String text, boolean outdated) implements Outcome {}

    private record Failed(String reason) implements Outcome {}

    /** The leader was stopped for a reason of its own, which says nothing about the block. */
    private record Abandoned() implements Outcome {}

    /** @param successor the flight that this one's followers go on to, if it gives them nothing */
    private record Flight(Thread leader, CompletableFuture<Outcome> outcome, AtomicReference<Flight> successor) {}

    private final ConcurrentMap<String, Flight> inFlight = new ConcurrentHashMap<>();

    /** @param maxWait how long to wait for another's run of the block, before that counts as failed */
    public record Fetch(
            StoreBackend backend, String key, @Nullable Duration ttl, Duration maxWait, Supplier<String> compute) {}

    public String fetch(StoreCaller caller, Fetch fetch) {
        String stored = caller.await(fetch.backend().get(caller, fetch.key())).orElse(null);
        if (stored != null) return stored;
        long deadline = System.nanoTime() + fetch.maxWait().toNanos();
        Flight own = new Flight(Thread.currentThread(), new CompletableFuture<>(), new AtomicReference<>());
        boolean takesOutdated = false;
        int failures = 0;
        for (Flight other = join(fetch.key(), own); !other.equals(own); other = after(other, fetch.key(), own)) {
            Outcome outcome = follow(caller, other, fetch.maxWait());
            if (outcome instanceof Value(String text, boolean outdated) && (!outdated || takesOutdated)) return text;
            inFlight.remove(fetch.key(), other); // Nobody must wait again for a leader that is stuck.
            if (outcome instanceof Failed(String reason) && ++failures == MAX_FAILURES) {
                throw new StoreFailure(
                        StoreFailure.Kind.FETCH_FAILED, "the block has failed twice for other callers: " + reason);
            }
            // The next flight begins after this call did, so it sees all that was written before the call.
            takesOutdated = true;
        }
        return lead(caller, fetch, own, deadline);
    }

    /** The entry has been deleted, so later callers have no use for the value that is being computed. */
    public void forget(String key) {
        inFlight.remove(key);
    }

    /** The current flight, which is {@code own} if there was none. */
    private Flight join(String key, Flight own) {
        return inFlight.computeIfAbsent(key, _ -> own);
    }

    /** Its successor may have ended before the last follower wakes, who must still not start another. */
    private Flight after(Flight former, String key, Flight own) {
        Flight known = former.successor().get();
        if (known != null) return known;
        Flight next = join(key, own);
        former.successor().compareAndSet(null, next);
        return next;
    }

    private static Outcome follow(StoreCaller caller, Flight flight, Duration maxWait) {
        if (flight.leader().equals(Thread.currentThread())) {
            throw new StoreFailure(
                    StoreFailure.Kind.RECURSIVE_FETCH, "H2O::Store.fetch was called for a key inside its own block");
        }
        return await(caller, flight.outcome().copy(), maxWait, new Failed("it took longer than the wait allows"));
    }

    private String lead(StoreCaller caller, Fetch fetch, Flight own, long deadline) {
        Outcome outcome = new Abandoned();
        try {
            Value value = obtain(caller, fetch, deadline);
            outcome = value;
            return value.text();
        } catch (RuntimeException e) {
            // The message is left out, as it may hold data of the leader's request.
            String type = caller.errorName(e);
            if (type != null) outcome = new Failed("it raised " + type);
            throw e;
        } finally {
            // Removed first: whoever comes after this may have deleted the entry, and must not be given it.
            inFlight.remove(fetch.key(), own);
            own.outcome().complete(outcome);
        }
    }

    private static Value obtain(StoreCaller caller, Fetch fetch, long deadline) {
        StoreBackend backend = fetch.backend();
        String holder = Long.toHexString(ThreadLocalRandom.current().nextLong());
        try {
            while (true) {
                boolean leased = caller.await(backend.lease(caller, fetch.key(), holder, fetch.maxWait()));
                // The last leader may have finished since the first look.
                String stored = caller.await(backend.get(caller, fetch.key())).orElse(null);
                if (stored != null) return new Value(stored, false);
                if (leased || deadline - System.nanoTime() <= 0) return compute(caller, fetch, holder);
                await(caller, new CompletableFuture<>(), LEASE_POLL, new Abandoned());
            }
        } finally {
            backend.release(caller, fetch.key(), holder);
        }
    }

    private static Value compute(StoreCaller caller, Fetch fetch, String holder) {
        caller.await(fetch.backend().watch(caller, fetch.key(), holder));
        String value = fetch.compute().get();
        try {
            return new Value(
                    value, !caller.await(fetch.backend().fill(caller, fetch.key(), holder, value, fetch.ttl())));
        } catch (StoreFailure _) {
            return new Value(value, false); // The value is good, though it could not be kept.
        }
    }

    private static Outcome await(
            StoreCaller caller, CompletableFuture<Outcome> outcome, Duration limit, Outcome afterLimit) {
        outcome.completeOnTimeout(afterLimit, limit.toNanos(), NANOSECONDS);
        try {
            return caller.awaitOthers(outcome);
        } finally {
            outcome.cancel(false);
        }
    }
}
