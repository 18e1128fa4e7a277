package d2o.protocol.wire;

import d2o.core.Exchange;
import d2o.core.settings.Setting;
import java.time.Duration;

/** Tells when a body arrives too slowly. Only the time for which the server was waiting for it counts. */
public final class UploadRate {
    /** In bytes a second; zero for no limit. */
    public static final Setting<Long> MINIMUM = Setting.withDefault(256L);

    /** Each is judged by itself, so that a fast start buys no time. */
    private static final Duration PERIOD = Duration.ofSeconds(10);

    private long bytesBeforePeriod;
    private long waitedNanos;
    private long waitingSince;

    /** Call it whenever the waiting may have begun or ended, or else at short intervals. */
    public boolean isTooSlow(Exchange exchange, long received, boolean waiting, long now) {
        if (waitingSince != 0) waitedNanos += now - waitingSince;
        waitingSince = waiting ? now : 0;
        if (waitedNanos < PERIOD.toNanos()) return false;
        double rate = (received - bytesBeforePeriod) * 1e9 / waitedNanos;
        bytesBeforePeriod = received;
        waitedNanos = 0;
        return waiting && rate < exchange.route().settings().get(MINIMUM);
    }
}
