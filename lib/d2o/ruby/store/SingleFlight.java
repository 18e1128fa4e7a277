package d2o.ruby.store;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import d2o.ruby.fiber.Waits;
import d2o.store.StoreFailure;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jruby.api.Error;
import org.jruby.exceptions.StandardError;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * Lets one caller compute a missing entry while the others wait for it. One leader stands for this server, and takes
 * a lease against the other servers. Only Ruby threads come here, and each has at most a few flights, which bounds them.
 */
final class SingleFlight {
    private static final Duration LEASE_POLL = Duration.ofMillis(50);

    /** One failure may be bad luck, so a follower takes over. After the second, the others do not try in turn. */
    private static final int MAX_FAILURES = 2;

    private sealed interface Outcome {}

    /** @param outdated whether the entry was set or deleted while this was computed */
    private record Value(String text, boolean outdated) implements Outcome {}

    private record Failed(String reason) implements Outcome {}

    /** The leader was stopped for a reason of its own, which says nothing about the block. */
    private record Abandoned() implements Outcome {}

    /** @param successor the flight that this one's followers go on to, if it gives them nothing */
    private record Flight(Thread leader, CompletableFuture<Outcome> outcome, AtomicReference<Flight> successor) {}

    private final ConcurrentMap<String, Flight> open = new ConcurrentHashMap<>();

    /** @param maxWait how long to wait for another's run of the block, before that counts as failed */
    record Fetch(
            StoreBackend backend, String key, @Nullable Duration ttl, Duration maxWait, Supplier<String> compute) {}

    String fetch(ThreadContext context, Fetch fetch) {
        String stored = fetch.backend().get(context, fetch.key());
        if (stored != null) return stored;
        long deadline = System.nanoTime() + fetch.maxWait().toNanos();
        Flight own = new Flight(Thread.currentThread(), new CompletableFuture<>(), new AtomicReference<>());
        boolean takesOutdated = false;
        int failures = 0;
        for (Flight other = join(fetch.key(), own); !other.equals(own); other = after(other, fetch.key(), own)) {
            Outcome outcome = follow(context, other, fetch.maxWait());
            if (outcome instanceof Value(String text, boolean outdated) && (!outdated || takesOutdated)) return text;
            open.remove(fetch.key(), other); // Nobody must wait again for a leader that is stuck.
            if (outcome instanceof Failed(String reason) && ++failures == MAX_FAILURES) {
                throw StoreFailure.fetchFailed(reason);
            }
            // The next flight begins after this call did, so it sees all that was written before the call.
            takesOutdated = true;
        }
        return lead(context, fetch, own, deadline);
    }

    /** The entry has been deleted, so later callers have no use for the value that is being computed. */
    void forget(String key) {
        open.remove(key);
    }

    /** The open flight, which is {@code own} if there was none. */
    private Flight join(String key, Flight own) {
        return open.computeIfAbsent(key, _ -> own);
    }

    /** Its successor may have ended before the last follower wakes, who must still not start another. */
    private Flight after(Flight former, String key, Flight own) {
        Flight known = former.successor().get();
        if (known != null) return known;
        Flight next = join(key, own);
        former.successor().compareAndSet(null, next);
        return next;
    }

    private static Outcome follow(ThreadContext context, Flight flight, Duration maxWait) {
        if (flight.leader().equals(Thread.currentThread())) {
            throw Error.argumentError(context, "H2O::Store.fetch was called for a key inside its own block");
        }
        return await(context, flight.outcome().copy(), maxWait, new Failed("it took longer than the wait allows"));
    }

    private String lead(ThreadContext context, Fetch fetch, Flight own, long deadline) {
        Outcome outcome = new Abandoned();
        try {
            Value value = obtain(context, fetch, deadline);
            outcome = value;
            return value.text();
        } catch (StandardError e) {
            // The message is left out, as it may hold data of the leader's request.
            String type = e.getException().getType().getName(context);
            if (!type.equals("H2O::ClientLeft")) outcome = new Failed("it raised " + type);
            throw e;
        } finally {
            // Removed first: whoever comes after this may have deleted the entry, and must not be given it.
            open.remove(fetch.key(), own);
            own.outcome().complete(outcome);
        }
    }

    private static Value obtain(ThreadContext context, Fetch fetch, long deadline) {
        StoreBackend backend = fetch.backend();
        String holder = Long.toHexString(ThreadLocalRandom.current().nextLong());
        try {
            while (true) {
                boolean leased = backend.lease(context, fetch.key(), holder, fetch.maxWait());
                // The last leader may have finished since the first look.
                String stored = backend.get(context, fetch.key());
                if (stored != null) return new Value(stored, false);
                if (leased || deadline - System.nanoTime() <= 0) return compute(context, fetch, holder);
                await(context, new CompletableFuture<>(), LEASE_POLL, new Abandoned());
            }
        } finally {
            backend.release(context, fetch.key(), holder);
        }
    }

    private static Value compute(ThreadContext context, Fetch fetch, String holder) {
        fetch.backend().watch(context, fetch.key(), holder);
        String value = fetch.compute().get();
        try {
            return new Value(value, !fetch.backend().fill(context, fetch.key(), holder, value, fetch.ttl()));
        } catch (StoreFailure _) {
            return new Value(value, false); // The value is good, though it could not be kept.
        }
    }

    private static Outcome await(
            ThreadContext context, CompletableFuture<Outcome> outcome, Duration limit, Outcome afterLimit) {
        outcome.completeOnTimeout(afterLimit, limit.toNanos(), NANOSECONDS);
        try {
            return Waits.awaitForClient(context, outcome, "H2O::Store.fetch");
        } finally {
            outcome.cancel(false);
        }
    }
}
