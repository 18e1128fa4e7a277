package bench;

import d2o.testing.Nginx;
import d2o.testing.Scratch;
import java.util.List;

/** The work on which d2o is compared with H2O: one config for both, and its likeness for nginx. */
public final class Workloads implements AutoCloseable {
    public static final String HELLO = "/hello?name=world";
    public static final String PAGE = "/page";
    public static final String JOIN = "/join";
    public static final String PROXY = "/proxy/a";
    public static final String TINY_FILE = "/files/6.html";
    public static final String SMALL_FILE = "/files/4096.html";
    public static final String LARGE_FILE = "/files/1000000.html";

    /** The body of the Rack app at {@link #HELLO}. */
    public static final String HELLO_APP = """
            lambda do |env|
              text = "#{env["REQUEST_METHOD"]} #{env["PATH_INFO"]}?#{env["QUERY_STRING"]} from #{env["REMOTE_ADDR"]}\\n"
              [200, { "content-type" => "text/plain" }, [text]]
            end
            """;

    public static final String PAGE_APP = """
            lambda do |env|
              rows = (1..50).map do |number|
                name = "Item <#{number}> & co".gsub("&", "&amp;").gsub("<", "&lt;").gsub(">", "&gt;")
                "<li>#{name}</li>"
              end
              [200, { "content-type" => "text/html" }, ["<ul>#{rows.join}</ul>"]]
            end
            """;

    private static final String JOIN_APP = """
            lambda do |env|
              calls = %w[a b c].map { |part| http_request("BACKEND/#{part}") }
              [200, { "content-type" => "text/plain" }, calls.map { |call| call.join[2].join }]
            end
            """;

    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /:
                    mruby.handler: |
            %s      /page:
                    mruby.handler: |
            %s      /join:
                    mruby.handler: |
            %s      /proxy: {proxy.reverse.url: "BACKEND/"}
                  /files: {file.dir: "FOLDER/files"}
            """.formatted(HELLO_APP.indent(10), PAGE_APP.indent(10), JOIN_APP.indent(10));

    private static final String NGINX = """
            load_module /usr/lib/nginx/modules/ndk_http_module.so;
            load_module /usr/lib/nginx/modules/ngx_http_lua_module.so;
            daemon off;
            master_process off;
            pid FOLDER/nginx-%1$d.pid;
            events { worker_connections 16384; }
            http {
              access_log off;
              keepalive_requests 1000000000;
              open_file_cache max=16;
              sendfile on;
              upstream backend { server 127.0.0.1:%3$d; keepalive 256; keepalive_requests 1000000000; }
              server {
                listen 127.0.0.1:%1$d %2$s;
                proxy_http_version 1.1;
                proxy_set_header connection "";
                location / {
                  content_by_lua_block {
                    local var = ngx.var
                    local text = ngx.req.get_method() .. " " .. var.uri .. "?" .. var.args .. " from " .. var.remote_addr .. "\\n"
                    ngx.header.content_length = #text
                    ngx.print(text)
                  }
                }
                location /page {
                  content_by_lua_block {
                    local rows = {}
                    for number = 1, 50 do
                      local name = ("Item <" .. number .. "> & co"):gsub("&", "&amp;"):gsub("<", "&lt;"):gsub(">", "&gt;")
                      rows[number] = "<li>" .. name .. "</li>"
                    end
                    local text = "<ul>" .. table.concat(rows) .. "</ul>"
                    ngx.header.content_length = #text
                    ngx.print(text)
                  }
                }
                location /join {
                  content_by_lua_block {
                    local a, b, c = ngx.location.capture_multi({{"/proxy/a"}, {"/proxy/b"}, {"/proxy/c"}})
                    local text = a.body .. b.body .. c.body
                    ngx.header.content_length = #text
                    ngx.print(text)
                  }
                }
                location /proxy/ { proxy_pass http://backend/; }
                location /files/ { root FOLDER; }
                %4$s
              }
            }
            """;

    private final Scratch folder = Scratch.create();
    private final Nginx backend = Nginx.start("keepalive_requests 1000000000; return 200 hello;");

    public Workloads() {
        for (int size : new int[] {6, 4096, 1_000_000}) folder.write("files/" + size + ".html", "x".repeat(size));
    }

    public String config() {
        return CONFIG.replace("BACKEND", backend.url("")).replace("FOLDER", "" + folder.path());
    }

    /** This nginx speaks HTTP/1.1 or h2c on a port, but not both. */
    public ServerUnderTest nginx(Testbed testbed, Load load) {
        return nginx(testbed, load, "");
    }

    public String backendUrl() {
        return backend.url("/");
    }

    public ServerUnderTest nginx(Testbed testbed, Load load, String moreLocations) {
        return testbed.server("nginx", 1, port -> {
            String config = NGINX.formatted(port, load == Load.H2C ? "http2" : "", backend.port(), moreLocations);
            String file = "" + folder.write("nginx-" + port + ".conf", config.replace("FOLDER", "" + folder.path()));
            return List.of("/usr/sbin/nginx", "-e", "stderr", "-c", file);
        });
    }

    public ServerUnderTest puma(Testbed testbed, String app) {
        return testbed.puma(folder.write("config.ru", "run(" + app + ")"));
    }

    public ServerUnderTest nghttpd(Testbed testbed) {
        return testbed.nghttpd(1, folder.path());
    }

    @Override
    public void close() {
        backend.close();
        folder.close();
    }
}
