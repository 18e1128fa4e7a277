package d2o.ruby.rack;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Scratch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The faults that Rack's changelog lists after the bundled version. */
class BundledRackTest {
    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final Sandbox SANDBOX = new Sandbox();

    @BeforeAll
    static void loadTheBundledRack() {
        for (String name :
                "css/a.css css/100%.txt css-private.env w+w/javascript:alert(1) w+w-private/key".split(" ")) {
            FOLDER.write(name, "content");
        }
        assertThat(SANDBOX.eval("""
                require "rubygems" # It adds Debian's Rack, which the next lines hide.
                Gem.paths = { "GEM_HOME" => "%s", "GEM_PATH" => "%1$s" }
                $LOAD_PATH.reject! { _1.start_with?("/usr") }
                require "rack"
                ROOT = "%1$s"
                def get(app, path, env = {}) = Rack::MockRequest.new(app).get("/", env.merge("PATH_INFO" => path))
                def form(body, type = "boundary=B")
                  env = Rack::MockRequest.env_for("/", method: "POST", input: body.b, "CONTENT_TYPE" => "multipart/form-data; #{type}")
                  Rack::Request.new(env).POST
                end
                Rack.release""", FOLDER.path())).isEqualTo("2.2.20");
    }

    @Test
    void staticServesOnlyWhatIsBelowItsUrls() {
        assertThat(SANDBOX.eval("""
                app = Rack::Static.new(->(_) { [404, {}, []] }, urls: ["/css"], root: ROOT)
                ["/css/a.css", "/css-private.env", "/css/../css-private.env"].map { get(app, _1).status }""")).isEqualTo("[200, 404, 404]");
    }

    @Test
    void staticAppliesHeaderRulesToAnySpelling() {
        assertThat(SANDBOX.eval("""
                rules = [[["css"], { "a" => "1" }], [/a\\.css\\z/, { "b" => "2" }], ["/css", { "c" => "3" }]]
                app = Rack::Static.new(nil, urls: ["/"], root: ROOT, header_rules: rules)
                ["/css/a.cs%s73", "/x/../css/a.css", "/css/100%1$s25.txt"].map { |path| ["a", "b", "c"].map { get(app, path)[_1] }.join }""", "%")).isEqualTo("[\"123\", \"123\", \"3\"]");
    }

    @Test
    void directoryKeepsToItsRootAndHidesIt() {
        assertThat(SANDBOX.eval("get(Rack::Directory.new(ROOT + '/w+w'), '/../w+w-private/').status"))
                .isEqualTo("403");
        assertThat(SANDBOX.eval("get(Rack::Directory.new(ROOT + '/w+w'), '/').body"))
                .contains("href='.&#x2F;javascript:alert(1)'")
                .doesNotContain("w+w", "Parent");
        assertThat(SANDBOX.eval("get(Rack::Directory.new(ROOT), '/css').body")).contains("Parent", "a.css");
    }

    @Test
    void filesCountsBytesAndBoundsRanges() {
        assertThat(SANDBOX.eval("""
                _, headers, body = Rack::File.new(ROOT).call("REQUEST_METHOD" => "GET", "PATH_INFO" => "/é")
                ranges = [100, 101].map { Rack::Utils.get_byte_ranges("bytes=" + (["0-0"] * _1).join(","), 1000)&.size }
                [headers["Content-Length"].to_i - body.first.bytesize, *ranges]""")).isEqualTo("[0, 100, nil]");
    }

    @Test
    void onlyTheFirstEncodingsAreConsidered() {
        assertThat(SANDBOX.eval("""
                [15, 16].map { Rack::Utils.select_best_encoding(["gzip", "identity"], ([["x", 1.0]] * _1) << ["gzip", 1.0]) }""")).isEqualTo("[\"gzip\", \"identity\"]");
    }

    @Test
    void sendfileTakesAMappingAsText() {
        assertThat(SANDBOX.eval("""
                app = Rack::Sendfile.new(Rack::Files.new(ROOT), "X-Accel-Redirect")
                [".*=/secret", "/none=/x, #{ROOT}/ = /files/"].map { get(app, "/css/a.css", "HTTP_X_ACCEL_MAPPING" => _1)["X-Accel-Redirect"] }""")).isEqualTo("[\"%s\", \"/files/css/a.css\"]", FOLDER.resolve("css/a.css"));
    }

    @Test
    void multipartTakesAHeadThatStraddlesItsBuffer() {
        assertThat(SANDBOX.eval("""
                part = ->(name, value) { "--B\\r\\ncontent-disposition: form-data; name=#{name}\\r\\n\\r\\n#{value}\\r\\n" }
                form("#{part["a", "x" * ((1 << 20) - 70)]}#{part["b", "2"]}--B--\\r\\n")["b"]""")).isEqualTo("2");
        assertThat(SANDBOX.eval("form(\"--B\\r\\n#{'x' * 2_000_000}\") rescue $!.message"))
                .contains("too large");
    }

    @Test
    void multipartUnfoldsHeadersAndRefusesTwoBoundaries() {
        assertThat(SANDBOX.eval("""
                body = "--B\\r\\ncontent-disposition: form-data; name=f; filename=\\"a\\r\\n b\\"\\r\\n\\r\\nx\\r\\n--B--\\r\\n"
                [form(body)["f"][:filename], (form(body, "boundary=A; boundary=B") rescue $!.class)]""")).isEqualTo("[\"a b\", EOFError]");
    }
}
