package bench.scenario;

import bench.Browsers;
import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import d2o.testing.Nginx;
import d2o.testing.TokenIssuer;
import java.util.List;
import java.util.Map;

public final class JwtAuth implements Scenario {
    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /:
            %s        proxy.reverse.url: %s
            """;

    private static final String GUARD = """
            mruby.handler: |
              require "jwt_auth.rb"
              JWTAuth.new(jwks: "%s", issuer: "https://id.example.com", audience: "shop", headers: { "x-user" => "sub" })
            """;

    @Override
    public String description() {
        return "the proxy behind JWTAuth against the bare proxy, for 200 browsers with an RS256 token each";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var issuer = new TokenIssuer();
                var backend = Nginx.start("keepalive_requests 1000000000; return 200 hello;");
                var guarded = testbed.d2o(
                        CONFIG.formatted(GUARD.formatted(issuer.jwksUrl()).indent(8), backend.url("/")));
                var bare = testbed.baseline("bare d2o", CONFIG.formatted("", backend.url("/")));
                var browsers = new Browsers(
                        List.of("/orders/#"), user -> List.of(issuer.authorization("user" + user, Map.of())))) {
            new Comparison(testbed, bare, guarded, browsers).warmUp(Load.HTTP1);
            new Comparison(testbed, guarded, bare, browsers)
                    .warmUp(Load.HTTP1)
                    .measure(report, "JWTAuth before the proxy", 0.7, Load.HTTP1);
        }
    }
}
