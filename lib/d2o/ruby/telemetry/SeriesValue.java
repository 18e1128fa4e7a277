package d2o.ruby.telemetry;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** One series of a script's counter or gauge. */
@SuppressWarnings("serial")
final class SeriesValue extends Number {
    static final Supplier<SeriesValue> FACTORY = SeriesValue::new;

    private final AtomicLong bits = new AtomicLong();

    void set(double value) {
        bits.set(Double.doubleToLongBits(value));
    }

    void add(double change) {
        bits.updateAndGet(present -> Double.doubleToLongBits(Double.longBitsToDouble(present) + change));
    }

    @Override
    public double doubleValue() {
        return Double.longBitsToDouble(bits.get());
    }

    @Override
    public float floatValue() {
        return (float) doubleValue();
    }

    @Override
    public long longValue() {
        return (long) doubleValue();
    }

    @Override
    public int intValue() {
        return (int) doubleValue();
    }
}
