package d2o.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The commands that ask Redis to hold back its reply, and where each says for how long. */
final class BlockingCommands {
    /** What a wait of 0 stands for. It is short enough to be added to a time in nanoseconds. */
    private static final Duration FOREVER = Duration.ofDays(365L * 100);

    private BlockingCommands() {}

    /** Zero for any other command, and for a wait that Redis will refuse. */
    static Duration waitOf(String name, List<String> arguments) {
        return switch (name) {
            case "blpop", "brpop", "brpoplpush", "blmove", "bzpopmin", "bzpopmax" ->
                timeAt(arguments, arguments.size() - 1, SECONDS);
            case "blmpop", "bzmpop" -> timeAt(arguments, 1, SECONDS);
            case "wait", "waitaof" -> timeAt(arguments, arguments.size() - 1, MILLISECONDS);
            case "xread", "xreadgroup" -> blockOption(arguments);
            default -> Duration.ZERO;
        };
    }

    private static Duration blockOption(List<String> arguments) {
        int i = 1;
        while (i < arguments.size() && !arguments.get(i).equalsIgnoreCase("streams")) {
            if (arguments.get(i).equalsIgnoreCase("block")) return timeAt(arguments, i + 1, MILLISECONDS);
            // A group or a consumer may be named "block".
            i += arguments.get(i).equalsIgnoreCase("group") ? 3 : 1;
        }
        return Duration.ZERO;
    }

    private static Duration timeAt(List<String> arguments, int index, TimeUnit unit) {
        if (index >= arguments.size()) return Duration.ZERO;
        try {
            double nanos = Double.parseDouble(arguments.get(index)) * unit.toNanos(1);
            return nanos == 0 ? FOREVER : Duration.ofNanos(Math.clamp((long) nanos, 0, FOREVER.toNanos()));
        } catch (NumberFormatException _) {
            return Duration.ZERO;
        }
    }
}
