package d2o.ruby.telemetry;

import static org.jruby.api.Error.argumentError;

import d2o.loop.Platform;
import d2o.metrics.Family;
import d2o.metrics.Histogram;
import d2o.metrics.Metric;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.interop.PerRuntime;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jruby.Ruby;
import org.jruby.RubyClass;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ObjectAllocator;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** The Java half of {@code ruby/d2o/metrics.rb}, which loads it and checks the arguments. */
public final class MetricsLibrary {
    private static final PerRuntime<ScriptMetrics> METRICS = new PerRuntime<>(ScriptMetrics.class);

    /** A record, so that two declarations with the same bounds are equal. */
    private record Buckets(List<Double> bounds) implements Supplier<Histogram> {
        @Override
        public Histogram get() {
            if (bounds.isEmpty()) return new Histogram(Histogram.secondsBounds());
            return new Histogram(
                    bounds.stream().mapToDouble(Double::doubleValue).toArray());
        }
    }

    private MetricsLibrary() {}

    /** Defines nothing yet, as most scripts have no metrics. */
    public static void offer(Ruby runtime, ScriptMetrics metrics) {
        METRICS.set(runtime, metrics);
    }

    public static void load(Ruby runtime) {
        ThreadContext context = runtime.getCurrentContext();
        runtime.getClassFromPath("H2O::Native")
                .defineClassUnder(context, "Family", runtime.getObject(), ObjectAllocator.NOT_ALLOCATABLE_ALLOCATOR)
                .<RubyClass>defineMethods(context, RubyFamily.class)
                .defineMethods(context, MetricsLibrary.class);
    }

    /** Takes the type, the name, the help, the names of the labels, and the buckets. */
    @JRubyMethod(meta = true, required = 5)
    public static IRubyObject declare(ThreadContext context, IRubyObject self, IRubyObject[] args) {
        Metric.Type type = Metric.Type.valueOf(args[0].asJavaString().toUpperCase(Locale.ROOT));
        Metric metric = new Metric(
                type, args[1].asJavaString(), RubyText.of(args[2], 1024), list(args[3], IRubyObject::asJavaString));
        Family<?> wanted = type == Metric.Type.HISTOGRAM
                ? new Family<>(
                        metric,
                        new Buckets(
                                list(args[4], bound -> bound.convertToFloat().getValue())))
                : new Family<>(metric, SeriesValue.FACTORY);
        Platform platform = FiberPool.of(context).home().platform();
        var declared = METRICS.get(context);
        try {
            return new RubyFamily((RubyClass) self, declared.declare(wanted, platform.metrics()), platform.errorLog());
        } catch (IllegalArgumentException e) {
            throw argumentError(context, e.getMessage());
        }
    }

    private static <T> List<T> list(IRubyObject array, Function<IRubyObject, T> convert) {
        return Arrays.stream(array.convertToArray().toJavaArrayMaybeUnsafe())
                .map(convert)
                .toList();
    }
}
