package bench.scenario;

import static java.nio.charset.StandardCharsets.UTF_8;

import bench.Browsers;
import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Scripts;
import bench.Testbed;
import bench.Workloads;
import java.util.Base64;
import java.util.List;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;

public final class TokenGate implements Scenario {
    private static final String SECRET = "the bench's secret";
    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /:
                    mruby.handler: %s
                    proxy.reverse.url: %s
            """;
    private static final String LUA = """
            access_by_lua_block {
              local payload, signature = (ngx.var.http_authorization or ""):match("^Bearer ([^.]*)%%.(.*)$")
              if not signature or ngx.encode_base64(ngx.hmac_sha1("%s", payload)) ~= signature then return ngx.exit(401) end
              local claims = require("cjson").decode(ngx.decode_base64(payload))
              if claims.exp < ngx.time() then return ngx.exit(401) end
              ngx.req.set_header("x-user", claims.sub)
            }
            proxy_pass http://backend/;
            """.formatted(SECRET);

    @Override
    public String description() {
        return "a script checks an HMAC token, parses its JSON, sets a header and proxies, beside nginx with Lua";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var work = new Workloads();
                var browsers = new Browsers(
                        List.of("/gate/orders/#"), user -> List.of("Authorization: Bearer " + token(user)));
                var d2o = testbed.d2o(CONFIG.formatted(Scripts.inline("gate"), work.backendUrl()));
                var nginx = work.nginx(testbed, Load.HTTP1, "location /gate/ { " + LUA + " }")) {
            new Comparison(testbed, d2o, nginx, browsers)
                    .warmUp(Load.HTTP1)
                    .measure(report, "Check a token and proxy", 1.1, Load.HTTP1);
        }
    }

    private static String token(int user) {
        String claims = "{\"sub\":\"user%d\",\"exp\":4000000000,\"scope\":[\"orders\",\"profile\"]}".formatted(user);
        String payload = Base64.getEncoder().encodeToString(claims.getBytes(UTF_8));
        return payload + "."
                + Base64.getEncoder().encodeToString(new HmacUtils(HmacAlgorithms.HMAC_SHA_1, SECRET).hmac(payload));
    }
}
