package bench.scenario;

import bench.Figures;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.DoubleStream;
import org.jruby.Ruby;

public final class StartUp implements Scenario {
    private static final String CONFIG = """
            listen: {host: 127.0.0.1, port: %d}
            hosts:
              default:
                paths:
                  /:
                    %s
            """;
    private static final String RUBY = "mruby.handler: 'proc { [200, {}, [\"hello\"]] }'";
    private static final String NO_RUBY = "file.dir: conf/www";

    @Override
    public String description() {
        return "from running bin/d2o to its first reply, against java -jar jruby-complete.jar -e 1, on the same core";
    }

    @Override
    public void run(Testbed testbed, Report report) throws Exception {
        try (var folder = Scratch.create()) {
            Programs.run(withCache(new ProcessBuilder(Launcher.HOME + "/bin/aot-cache")))
                    .orFail();

            double[] jruby = new double[testbed.size(3, 1)];
            double[] ruby = new double[jruby.length];
            double[] noRuby = new double[jruby.length];
            for (int round = 0; round < jruby.length; round++) {
                jruby[round] = bareJRuby(testbed);
                ruby[round] = firstReply(testbed, folder, RUBY);
                noRuby[round] = firstReply(testbed, folder, NO_RUBY);
            }
            report.note("median of %d starts", jruby.length);
            double yardstick = summarise(report, "JRuby alone", jruby);
            double withRuby = summarise(report, "Ruby handler", ruby);
            double withoutRuby = summarise(report, "no Ruby", noRuby);
            report.atMost("a Ruby handler, d2o to JRuby", withRuby / yardstick, 0.6, "x");
            report.atMost("no Ruby, d2o to JRuby", withoutRuby / yardstick, 0.25, "x");
        }
    }

    private static double bareJRuby(Testbed testbed) throws Exception {
        Path jar = Path.of(
                Ruby.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        ProcessBuilder command = testbed.onServerCore(System.getProperty("java.home") + "/bin/java");
        command.command().addAll(List.of("-jar", jar.toString(), "-e", "1"));
        long start = System.nanoTime();
        Programs.run(command).orFail();
        return secondsSince(start);
    }

    private static double firstReply(Testbed testbed, Scratch folder, String handler) throws Exception {
        int port = Programs.freePort();
        Path config = folder.write("bench.conf", CONFIG.formatted(port, handler));
        ProcessBuilder command = withCache(testbed.onServerCore(Launcher.HOME + "/bin/d2o"));
        command.command().addAll(List.of("-c", config.toString()));
        command.directory(Launcher.HOME.toFile());
        long start = System.nanoTime();
        try (var server = Programs.start(command)) {
            while (server.isAlive() && !Programs.isListening(port)) Thread.sleep(2);
            try (var client = RawConnection.to(port)) {
                client.send("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
                if (client.readReply().status() != 200) throw new IllegalStateException(server.output());
                return secondsSince(start);
            }
        }
    }

    /** bin/bench turns it off for the other scenarios. */
    private static ProcessBuilder withCache(ProcessBuilder command) {
        command.environment().remove("D2O_CACHE");
        return command;
    }

    private static double secondsSince(long start) {
        return (System.nanoTime() - start) / 1e9;
    }

    private static double summarise(Report report, String what, double[] seconds) {
        double median = Figures.median(DoubleStream.of(seconds));
        var spread = DoubleStream.of(seconds).summaryStatistics();
        report.note("  %-12s %.2f s (%.2f to %.2f)", what, median, spread.getMin(), spread.getMax());
        return median;
    }
}
