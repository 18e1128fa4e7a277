package d2o.tls;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import d2o.core.settings.Setting;
import d2o.loop.Platform;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import org.jspecify.annotations.Nullable;

/** Looks for renewed certificates, at intervals and on demand. A server has one, whatever its config. */
public final class CertificateWatcher implements AutoCloseable {
    public static final Setting<Duration> INTERVAL = Setting.withDefault(Duration.ofMinutes(1));

    /** Its thread starts with the first config that has a certificate. */
    private final ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(
            1, Thread.ofPlatform().name("d2o-certificates").daemon().factory());

    private Runnable check = () -> {};
    private @Nullable Future<?> scheduled;
    private boolean asked;

    private CertificateWatcher() {
        timer.setRemoveOnCancelPolicy(true);
    }

    public static CertificateWatcher of(Platform platform) {
        return platform.lasting(CertificateWatcher.class, CertificateWatcher::new);
    }

    /** Swaps in every certificate whose source now has another. Never call this on a loop. */
    public synchronized void checkNow() {
        asked = true;
        check.run();
    }

    /** Replaces what a check does. With an interval of zero, only {@link #checkNow} makes one. */
    public synchronized void follow(Runnable check, Duration interval) {
        this.check = check;
        if (scheduled != null) scheduled.cancel(false);
        long nanos = interval.toNanos();
        scheduled = nanos == 0 ? null : timer.scheduleWithFixedDelay(check, nanos, nanos, NANOSECONDS);
        // The new config's services start after its certificates were loaded, and may have renewed one since.
        if (asked) check.run();
        asked = false;
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }
}
