package bench;

import d2o.http.Html;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;

/** Draws ratios as bars on a logarithmic scale: wins to the right of 1x, losses to the left. */
final class RatioChart {
    record Bar(String label, double ratio, double target) {}

    private static final int WIDTH = 820;
    private static final int ROW = 26;
    private static final int TOP = 34;
    private static final int LEFT = 330;
    private static final double SMALLEST = 0.5;
    private static final double LARGEST = 32;

    private RatioChart() {}

    static String svg(List<Bar> bars) {
        int bottom = TOP + ROW * bars.size();
        var svg = open(WIDTH, bottom + ROW, "Requests a second, d2o to its peer; a black mark is the target");
        for (double ratio = SMALLEST; ratio <= LARGEST; ratio *= 2) {
            svg.append(format("""
                    <path d="M%.0f %dV%d" stroke="%s"/><text x="%1$.0f" y="%d" text-anchor="middle">%s</text>
                    """, x(ratio), TOP, bottom, ratio == 1 ? "#555" : "#ddd", bottom + 18, times(ratio)));
        }
        for (int row = 0; row < bars.size(); row++) svg.append(draw(bars.get(row), TOP + ROW * row));
        return svg.append("</svg>\n").toString();
    }

    private static String draw(Bar bar, int y) {
        double from = Math.min(x(1), x(bar.ratio()));
        double to = Math.max(x(1), x(bar.ratio()));
        String colour = bar.ratio() >= bar.target() ? "#2a7fb8" : "#d9822b";
        return format("<text x=\"8\" y=\"%d\">%s</text>", y + 17, Html.escape(bar.label()))
                + format(
                        "<rect x=\"%.0f\" y=\"%d\" width=\"%.0f\" height=\"16\" fill=\"%s\"/>",
                        from, y + 5, to - from, colour)
                + format("<path d=\"M%.0f %dv22\" stroke=\"#000\" stroke-width=\"2\"/>", x(bar.target()), y + 2)
                + format(
                        "<text x=\"%.0f\" y=\"%d\">%.2fx</text>\n",
                        Math.max(to, x(bar.target())) + 6, y + 17, bar.ratio());
    }

    private static double x(double ratio) {
        return LEFT + position(ratio, SMALLEST, LARGEST) * (WIDTH - LEFT - 60);
    }

    static StringBuilder open(int width, int height, String title) {
        return new StringBuilder(format("""
            <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13">
            <rect width="100%%" height="100%%" fill="#fff"/>
            <text x="8" y="20" font-weight="bold">%s</text>
            """, width, height, title));
    }

    /** From 0 to 1, on a logarithmic axis. */
    static double position(double ratio, double smallest, double largest) {
        return Math.log(Math.clamp(ratio, smallest, largest) / smallest) / Math.log(largest / smallest);
    }

    static String times(double ratio) {
        return BigDecimal.valueOf(ratio).stripTrailingZeros().toPlainString() + "x";
    }

    static String format(String format, Object... values) {
        return String.format(Locale.ROOT, format, values);
    }
}
