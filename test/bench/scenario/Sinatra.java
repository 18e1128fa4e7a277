package bench.scenario;

import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import d2o.testing.Scratch;
import java.nio.file.Path;

public final class Sinatra implements Scenario {
    private static final String APP = """
            require "sinatra/base"

            class Hello < Sinatra::Base
              get("/hello/:name") { "Hello, #{params[:name]}!\\n" }
            end

            run Hello
            """;

    @Override
    public String description() {
        return "a Sinatra route, with Sinatra's default middleware, beside Puma on MRI";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var folder = Scratch.create()) {
            Path rackup = folder.write("config.ru", APP);
            try (var d2o = testbed.d2o("hosts: {default: {paths: {/: {rack.app: \"%s\"}}}}".formatted(rackup));
                    var puma = testbed.puma(rackup)) {
                var comparison = new Comparison(testbed, d2o, puma, "/hello/world");
                // A framework is a lot to compile, for a compiler that shares the server's one core.
                comparison.warmUp(report, Load.HTTP1, testbed.size(60, 1));
                comparison.warmUp(Load.HTTP1).measure(report, "Sinatra route, HTTP/1.1", 2.0, Load.HTTP1);
            }
        }
    }
}
