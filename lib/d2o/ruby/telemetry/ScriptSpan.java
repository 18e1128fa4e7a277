package d2o.ruby.telemetry;

import static org.jruby.api.Error.argumentError;

import d2o.core.trace.Span;
import d2o.core.trace.Tracer;
import d2o.ruby.fiber.Job;
import d2o.ruby.interop.PerRuntime;
import java.util.function.Supplier;
import org.jruby.Ruby;
import org.jruby.RubyBoolean;
import org.jruby.RubyClass;
import org.jruby.RubyFixnum;
import org.jruby.RubyFloat;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.Block;
import org.jruby.runtime.ObjectAllocator;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** The span of one {@code H2O.trace} block. The Fiber reads the clock, and leaves all else to the loop. */
@SuppressWarnings("serial")
public final class ScriptSpan extends RubyObject {
    private static final PerRuntime<Tracer> TRACER = new PerRuntime<>(Tracer.class);
    private static final int MAX_NAME_BYTES = 128;
    private static final int MAX_VALUE_BYTES = 512;

    /** Null if nothing is traced. */
    private final @Nullable Job job;

    /** Confined to the loop. */
    private @Nullable Span span;

    private ScriptSpan(RubyClass type, @Nullable Job job) {
        super(type.getClassRuntime(), type);
        this.job = job;
    }

    public static void offer(Ruby runtime, Tracer tracer) {
        TRACER.set(runtime, tracer);
    }

    public static void load(Ruby runtime) {
        ThreadContext context = runtime.getCurrentContext();
        runtime.getClassFromPath("H2O")
                .defineClassUnder(context, "Span", runtime.getObject(), ObjectAllocator.NOT_ALLOCATABLE_ALLOCATOR)
                .defineMethods(context, ScriptSpan.class);
    }

    @JRubyMethod(meta = true)
    public static IRubyObject around(ThreadContext context, IRubyObject self, IRubyObject name, Block block) {
        if (!block.isGiven()) throw argumentError(context, "H2O.trace needs a block");
        Job job = Job.current(context);
        Tracer tracer = TRACER.find(context);
        if (job != null && tracer != null) {
            return new ScriptSpan((RubyClass) self, job)
                    .run(context, job, tracer, RubyText.of(name, MAX_NAME_BYTES), block);
        }
        return block.yield(context, new ScriptSpan((RubyClass) self, null));
    }

    @JRubyMethod(name = "[]=")
    public IRubyObject set(IRubyObject key, IRubyObject value) {
        if (job == null || value.isNil()) return value;
        String name = RubyText.of(key, MAX_NAME_BYTES);
        Object plain =
                switch (value) {
                    case RubyFixnum number -> Long.valueOf(number.getValue());
                    case RubyFloat number -> Double.valueOf(number.getValue());
                    case RubyBoolean flag -> Boolean.valueOf(flag.isTrue());
                    default -> RubyText.of(value, MAX_VALUE_BYTES);
                };
        job.post(() -> {
            if (span != null) span.set(name, plain);
        });
        return value;
    }

    private IRubyObject run(ThreadContext context, Job job, Tracer tracer, String name, Block block) {
        Supplier<@Nullable Span> outer = job.span();
        long began = System.nanoTime();
        job.post(() -> {
            Span parent = outer.get();
            span = parent == null ? tracer.startTrace(job.loop(), name, began) : parent.child(name, began);
        });
        job.setSpan(() -> span);
        String error = null;
        try {
            return block.yield(context, this);
        } catch (RaiseException e) {
            // Only the class, as a message may hold anything.
            error = e.getException().getType().getName(context);
            throw e;
        } finally {
            job.setSpan(outer);
            end(job, error);
        }
    }

    private void end(Job job, @Nullable String error) {
        long ended = System.nanoTime();
        job.post(() -> {
            if (span != null) span.end(error, ended);
        });
    }
}
