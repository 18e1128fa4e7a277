package d2o.ruby.timer;

import d2o.loop.Platform;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** The timers of one config. They run while it takes the requests, so never for a config that fails to load. */
public final class Timers {
    /** Lets a timer go on where the same one of the former config stopped. */
    private static final class Schedules {
        Map<String, Timer.Schedule> byKey = Map.of();
    }

    private final List<Timer> timers = new CopyOnWriteArrayList<>();
    private volatile boolean activated;

    boolean wasActivated() {
        return activated;
    }

    void add(Timer timer) {
        timers.add(timer);
    }

    public void activate(Platform platform) {
        activated = true;
        Schedules schedules = platform.lasting(Schedules.class, Schedules::new);
        Map<String, Timer.Schedule> kept = new HashMap<>();
        Map<String, Integer> alike = new HashMap<>();
        for (Timer timer : timers) {
            String key = timer.key() + " " + alike.merge(timer.key(), 1, Integer::sum);
            Timer.Schedule schedule = schedules.byKey.getOrDefault(key, timer.newSchedule());
            kept.put(key, schedule);
            timer.start(schedule);
        }
        schedules.byKey = kept;
    }

    public void deactivate() {
        timers.forEach(Timer::stop);
        // Each holds its runtime.
        timers.clear();
    }
}
