package d2o.ruby.timer;

import static org.jruby.api.Error.runtimeError;

import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.Job;
import d2o.ruby.interop.NativeModules;
import d2o.ruby.interop.PerRuntime;
import java.time.Duration;
import org.jruby.Ruby;
import org.jruby.RubyProc;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** The Java half of {@code ruby/d2o/timer.rb}, which loads it and checks the arguments. */
public final class TimerLibrary {
    private static final PerRuntime<Offer> OFFER = new PerRuntime<>(Offer.class);
    private static final double SHORTEST_SECONDS = 0.001;
    private static final double LONGEST_SECONDS = 1e9;

    private record Offer(Timers timers, boolean runsThem) {}

    private TimerLibrary() {}

    /** @param runsThem true for only one of the runtimes that evaluate the same scripts */
    public static void offer(Ruby runtime, Timers timers, boolean runsThem) {
        OFFER.set(runtime, new Offer(timers, runsThem));
    }

    public static void load(Ruby runtime) {
        NativeModules.define(runtime, "Timers", TimerLibrary.class);
    }

    @JRubyMethod(meta = true)
    public static IRubyObject add(
            ThreadContext context, IRubyObject self, IRubyObject seconds, IRubyObject immediately, IRubyObject block) {
        Job job = Job.current(context);
        if (!(OFFER.find(context) instanceof Offer(Timers timers, boolean runsThem))
                || job == null
                || job.exchange() != null
                || timers.wasActivated()) {
            throw runtimeError(context, "H2O.every belongs at the top level of an mruby.handler or a rack.app");
        }
        double interval = Math.clamp(seconds.convertToFloat().getValue(), SHORTEST_SECONDS, LONGEST_SECONDS);
        var options = new Timer.Options(
                Duration.ofNanos((long) (interval * 1e9)), immediately.isTrue(), job.timeoutOfTasks());
        if (runsThem) timers.add(new Timer(FiberPool.of(context), (RubyProc) block, options));
        return context.nil;
    }
}
