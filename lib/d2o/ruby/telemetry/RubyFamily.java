package d2o.ruby.telemetry;

import static org.jruby.api.Convert.asFloat;

import d2o.loop.ErrorLog;
import d2o.metrics.Family;
import d2o.metrics.Histogram;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jruby.RubyClass;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** A script's handle on a metric. Each method takes the labels' values as an Array. */
@SuppressWarnings("serial")
public final class RubyFamily extends RubyObject {
    private static final int MAX_SERIES = 1000;
    private static final int MAX_LABEL_BYTES = 128;
    private static final String OVERFLOW = "overflow";

    private final Family<?> family;
    private final ErrorLog log;

    RubyFamily(RubyClass type, Family<?> family, ErrorLog log) {
        super(type.getClassRuntime(), type);
        this.family = family;
        this.log = log;
    }

    @JRubyMethod
    public IRubyObject add(ThreadContext context, IRubyObject labels, IRubyObject change) {
        ((SeriesValue) series(labels)).add(change.convertToFloat().getValue());
        return context.nil;
    }

    @JRubyMethod
    public IRubyObject set(ThreadContext context, IRubyObject labels, IRubyObject value) {
        ((SeriesValue) series(labels)).set(value.convertToFloat().getValue());
        return context.nil;
    }

    @JRubyMethod
    public IRubyObject observe(ThreadContext context, IRubyObject labels, IRubyObject value) {
        ((Histogram) series(labels)).observe(value.convertToFloat().getValue());
        return context.nil;
    }

    @JRubyMethod
    public IRubyObject value(ThreadContext context, IRubyObject labels) {
        return asFloat(context, family.find(texts(labels)) instanceof SeriesValue value ? value.doubleValue() : 0);
    }

    /** A script may well use a client's text as a label. That must neither fill the heap nor fail its requests. */
    private Object series(IRubyObject labels) {
        List<String> values = texts(labels);
        Object known = family.find(values);
        if (known != null) return known;
        if (family.all().size() >= MAX_SERIES) {
            values = Collections.nCopies(values.size(), OVERFLOW);
            if (family.find(values) == null) {
                log.log("the metric %s has %d sets of labels, so further ones count as \"%s\""
                        .formatted(family.metric().name(), MAX_SERIES, OVERFLOW));
            }
        }
        return family.labels(values.toArray(String[]::new));
    }

    private static List<String> texts(IRubyObject labels) {
        List<String> values = new ArrayList<>();
        for (IRubyObject value : labels.convertToArray().toJavaArrayMaybeUnsafe()) {
            values.add(RubyText.of(value, MAX_LABEL_BYTES));
        }
        return values;
    }
}
