package bench.scenario;

import static java.nio.charset.StandardCharsets.UTF_8;

import bench.Browsers;
import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import java.util.Base64;
import java.util.List;

public final class BasicAuth implements Scenario {
    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /:
                    mruby.handler: |
                      require "htpasswd.rb"
                      Htpasswd.new("%1$s/users", "Staff")
                    file.dir: %1$s/files
            """;

    private static final String NGINX = """
            daemon off;
            master_process off;
            pid %1$s/nginx.pid;
            events {}
            http {
              access_log off;
              keepalive_requests 1000000000;
              open_file_cache max=16;
              server {
                listen 127.0.0.1:%2$d;
                auth_basic Staff;
                auth_basic_user_file %1$s/users;
                root %1$s/files;
              }
            }
            """;

    @Override
    public String description() {
        return "a file of 1 KB behind Htpasswd, with one user whose password is hashed with apr1";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        String login = Base64.getEncoder().encodeToString("ann:secret".getBytes(UTF_8));
        try (var folder = Scratch.create();
                var browsers = new Browsers(List.of("/a.html"), _ -> List.of("Authorization: Basic " + login))) {
            folder.write("files/a.html", "x".repeat(1024));
            folder.write(
                    "users", Programs.run("htpasswd", "-nbm", "ann", "secret").orFail());
            try (var d2o = testbed.d2o(CONFIG.formatted(folder.path()));
                    var nginx = testbed.server("nginx", 1, port -> {
                        String file = "" + folder.write("nginx.conf", NGINX.formatted(folder.path(), port));
                        return List.of("/usr/sbin/nginx", "-e", "stderr", "-c", file);
                    })) {
                new Comparison(testbed, d2o, nginx, browsers)
                        .warmUp(Load.HTTP1)
                        .measure(report, "Basic authentication", 3, Load.HTTP1);
            }
        }
    }
}
