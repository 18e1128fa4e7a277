package bench;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Prints the results, and remembers whether every target was met. */
public final class Report {
    private final PrintStream out;
    private final boolean quick;
    private final List<RatioChart.Bar> bars = new ArrayList<>();
    private final List<WarmUpChart.Curve> curves = new ArrayList<>();
    private boolean passed = true;

    Report(PrintStream out, boolean quick) {
        this.out = out;
        this.quick = quick;
    }

    void heading(String name, String description) {
        out.printf("%n%s: %s%n", name, description);
    }

    public void note(String format, Object... values) {
        out.println("  " + String.format(Locale.ROOT, format, values));
    }

    public void atLeast(String what, double value, double target, String unit) {
        judge(what, value, value >= target, "at least", target, unit);
    }

    public void atMost(String what, double value, double target, String unit) {
        judge(what, value, value <= target, "at most", target, unit);
    }

    /** Judges d2o's rate against a peer's, and keeps it for the chart. */
    void ratio(String what, String peer, double value, double target) {
        atLeast(what + ", d2o to " + peer, value, target, "x");
        bars.add(new RatioChart.Bar(what + ", to " + peer, value, target));
    }

    String chart() {
        return RatioChart.svg(bars);
    }

    /** Keeps the ratios to H2O in the steps after a start, for their chart. */
    public void warmUp(String what, int stepSeconds, List<Double> ratios) {
        curves.add(new WarmUpChart.Curve(what, stepSeconds, ratios));
    }

    String warmUpChart() {
        return WarmUpChart.svg(curves);
    }

    void failure(String name, Throwable cause) {
        passed = false;
        note("%s FAILED: %s", name, cause);
    }

    boolean passed() {
        return passed;
    }

    private void judge(String what, double value, boolean met, String bound, double target, String unit) {
        passed &= met || quick;
        String verdict = quick ? "not judged in a quick run" : met ? "met" : "MISSED";
        note("%s: %s%s (target: %s %s%s): %s", what, number(value), unit, bound, number(target), unit, verdict);
    }

    private static String number(double value) {
        return String.format(Locale.ROOT, value == Math.rint(value) ? "%,.0f" : "%,.3f", value);
    }
}
