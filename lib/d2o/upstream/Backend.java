package d2o.upstream;

import static java.nio.charset.StandardCharsets.UTF_8;

import d2o.http.Url;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** One member of an upstream, with its health and its load. All loops share it. */
public final class Backend {
    final BackendSpec spec;
    final long hashSeed;
    final BackendHealth health;
    final BackendStats stats;
    private final AtomicInteger open;

    /** @param former the same URL in the list that this one's replaces, whose health and counts go on */
    Backend(BackendSpec spec, @Nullable Backend former) {
        this.spec = spec;
        this.hashSeed =
                UUID.nameUUIDFromBytes(spec.url().toString().getBytes(UTF_8)).getMostSignificantBits();
        this.health = former == null ? new BackendHealth() : former.health;
        this.stats = former == null ? new BackendStats() : former.stats;
        this.open = former == null ? new AtomicInteger() : former.open;
    }

    public BackendSpec spec() {
        return spec;
    }

    /** Its URL, without a path that is only a slash. */
    public String name() {
        Url url = spec.url();
        return url.target().equals("/") ? url.origin() : url.toString();
    }

    /** One of {@code up}, {@code down} and {@code ejected}. */
    public String state() {
        return health.isDown() ? "down" : health.isEjected() ? "ejected" : "up";
    }

    public int openRequests() {
        return open.get();
    }

    /** Those that have been answered, or have ended without an answer. */
    public long requests() {
        return stats.requests();
    }

    public long failures() {
        return stats.failures.sum();
    }

    /** If this returns true, {@link #closeRequest} must follow. */
    boolean tryOpenRequest(int limit) {
        return open.getAndAccumulate(limit, (count, most) -> count < most ? count + 1 : count) < limit;
    }

    void closeRequest() {
        open.decrementAndGet();
    }
}
