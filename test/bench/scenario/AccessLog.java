package bench.scenario;

import bench.Alternatives;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Workloads;
import d2o.testing.Scratch;
import java.util.List;

public final class AccessLog implements Scenario {
    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /logged:
                    access-log: "%s"
                    mruby.handler-file: "%s"
                  /silent:
                    mruby.handler-file: "%2$s"
            """;

    @Override
    public String description() {
        return "the Ruby handler with an access log in a file, against without";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var folder = Scratch.create();
                var d2o = testbed.d2o(
                        CONFIG.formatted(folder.resolve("access.log"), folder.write("app.rb", Workloads.HELLO_APP)))) {
            for (Load load : List.of(Load.H2C, Load.HTTP1)) {
                var rates = new Alternatives(testbed, d2o, load).measure(report, "/logged", "/silent");
                report.atLeast("with the log to without", rates.first() / rates.second(), 0.85, "x");
            }
            if (d2o.log().contains("cannot keep up")) throw new IllegalStateException("lines were lost:\n" + d2o.log());
        }
    }
}
