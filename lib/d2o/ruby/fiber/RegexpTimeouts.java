package d2o.ruby.fiber;

import d2o.loop.ErrorLog;
import d2o.ruby.errors.Backtraces;
import d2o.ruby.interop.RegexpMatch;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jruby.RubyThread;

/** Stops the matches that samples find running for longer than their limit. Confined to the watchdog's thread. */
final class RegexpTimeouts {
    private static final class RunningMatch {
        /** The earliest time at which the match can have begun, so that none outlasts its limit. */
        final long since;

        boolean reported;

        RunningMatch(long since) {
            this.since = since;
        }
    }

    private final ErrorLog log;
    private Map<RegexpMatch, RunningMatch> before = Map.of();
    private Map<RegexpMatch, RunningMatch> seen = new HashMap<>();
    private long previousRound;
    private long round;

    RegexpTimeouts(ErrorLog log) {
        this.log = log;
    }

    void beginRound(long now) {
        before = seen;
        seen = new HashMap<>();
        previousRound = round;
        round = now;
    }

    void observe(Job job, RubyThread thread) {
        RegexpMatch match = RegexpMatch.in(thread);
        if (match == null) return;
        RunningMatch running = before.get(match);
        seen.put(match, running == null ? new RunningMatch(previousRound) : running);
        // One sample says nothing of a match's length.
        if (running == null) return;
        Duration limit = match.limit();
        if (!running.reported) {
            if (round - running.since < limit.toNanos()) return;
            running.reported = true;
            log.log(Backtraces.format(
                    Backtraces.frames(thread),
                    "%s: a Regexp match was stopped after %s s; Regexp.timeout = SECONDS changes that limit"
                            .formatted(job.describe(), Watchdog.inSeconds(limit))));
        }
        match.stop();
    }
}
