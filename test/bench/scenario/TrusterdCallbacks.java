package bench.scenario;

import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Workloads;
import d2o.testing.Scratch;

public final class TrusterdCallbacks implements Scenario {
    private static final String CONFIG = """
            s = HTTP2::Server.new(port: %d, server_host: "127.0.0.1", tls: false, callback: true)
            s.set_map_to_storage_cb do
              s.location("^/hello") do
                s.set_content_cb do
                  s.headers_out["content-type"] = "text/plain"
                  s.echo "#{s.method} #{s.uri}#{s.args} from #{s.client_ip}"
                end
              end
            end
            s.run
            """;

    @Override
    public String description() {
        return "Trusterd's map_to_storage and content callbacks, beside d2o's own Rack handler";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var workloads = new Workloads();
                var folder = Scratch.create();
                var callbacks = testbed.trusterd(1, port -> folder.write("bench.rb", CONFIG.formatted(port)));
                var rack = testbed.d2o(workloads.config())) {
            // A comparison warms up only its first server, and here the peer is a JVM too.
            new Comparison(testbed, rack, callbacks, Workloads.HELLO).warmUp(Load.H2C, Load.HTTP1);
            var comparison = new Comparison(testbed, callbacks, rack, Workloads.HELLO).warmUp(Load.H2C, Load.HTTP1);
            comparison.measure(report, "Trusterd callbacks, h2c", 0.8, Load.H2C);
            comparison.measure(report, "Trusterd callbacks, HTTP/1.1", 0.8, Load.HTTP1);
        }
    }
}
