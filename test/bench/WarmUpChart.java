package bench;

import static bench.RatioChart.format;

import d2o.http.Html;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Draws how ratios rise after a start, on a logarithmic scale. A point stands in the middle of its step. */
final class WarmUpChart {
    record Curve(String label, int stepSeconds, List<Double> ratios) {}

    private static final List<String> COLOURS =
            List.of("#2a7fb8", "#d9822b", "#3a9a5b", "#b8452a", "#7a5bb8", "#555555");
    private static final int WIDTH = 820;
    private static final int LEFT = 50;
    private static final int RIGHT = 700;
    private static final int TOP = 40;
    private static final int BOTTOM = 320;
    private static final int SECONDS = 12;
    private static final double SMALLEST = 0.25;
    private static final double LARGEST = 32;

    private WarmUpChart() {}

    static String svg(List<Curve> curves) {
        var svg = RatioChart.open(WIDTH, BOTTOM + 30, "Requests a second after a start, d2o to H2O");
        for (double ratio = SMALLEST; ratio <= LARGEST; ratio *= 2) {
            svg.append(format(
                    "<path d=\"M%d %.0fH%d\" stroke=\"%s\"/><text x=\"%d\" y=\"%.0f\" text-anchor=\"end\">%s</text>\n",
                    LEFT,
                    y(ratio),
                    RIGHT,
                    ratio == 1 ? "#555" : "#ddd",
                    LEFT - 6,
                    y(ratio) + 4,
                    RatioChart.times(ratio)));
        }
        for (int second = 0; second <= SECONDS; second += 3) {
            svg.append(format(
                    "<text x=\"%.0f\" y=\"%d\" text-anchor=\"middle\">%d s</text>\n", x(second), BOTTOM + 20, second));
        }
        for (int i = 0; i < curves.size(); i++) svg.append(draw(curves.get(i), i));
        return svg.append("</svg>\n").toString();
    }

    private static String draw(Curve curve, int number) {
        String colour = COLOURS.get(number % COLOURS.size());
        String points = IntStream.range(0, curve.ratios().size())
                .mapToObj(step -> format(
                        "%.0f,%.0f",
                        x((step + 0.5) * curve.stepSeconds()), y(curve.ratios().get(step))))
                .collect(Collectors.joining(" "));
        return format("<polyline points=\"%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"2\"/>", points, colour)
                + format(
                        "<text x=\"%d\" y=\"%d\" fill=\"%s\">%s</text>\n",
                        RIGHT + 16, TOP + 14 + 20 * number, colour, Html.escape(curve.label()));
    }

    private static double x(double second) {
        return LEFT + second / SECONDS * (RIGHT - LEFT);
    }

    private static double y(double ratio) {
        return BOTTOM - RatioChart.position(ratio, SMALLEST, LARGEST) * (BOTTOM - TOP);
    }
}
