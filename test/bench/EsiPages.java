package bench;

import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.Nginx;
import d2o.testing.Protocol;
import d2o.testing.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Collectors;

/** An nginx with pages of 20 KB that have five includes each, and the configs that assemble them. */
public final class EsiPages implements AutoCloseable {
    /** The template and all five fragments may be cached. */
    public static final String CACHED = "/cached.html";

    /** The same, but its last fragment is private. */
    public static final String PERSONAL = "/personal.html";

    private static final String NGINX = """
            root %s;
            types { text/html html; }
            keepalive_requests 100000000;
            open_file_cache max=100;
            location / {
              add_header cache-control "public, max-age=3600";
              add_header surrogate-control 'content="ESI/1.0"';
            }
            location /fragments/ { add_header cache-control "public, max-age=3600"; }
            location /fragments/private.html { add_header cache-control private; }
            """;

    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /:
                    mruby.handler: |
                      require "esi.rb"
                      ESI.new(H2O.next)
                    cache: ON
                    proxy.reverse.url: %s
            """;

    private static final String VCL = """
            sub vcl_backend_response {
              if (beresp.http.surrogate-control ~ "ESI/1.0") { set beresp.do_esi = true; }
            }
            """;

    private final Scratch folder = Scratch.create();
    private final Nginx origin;

    public EsiPages() {
        for (String name : List.of("1", "2", "3", "4", "5", "private")) {
            folder.write("fragments/" + name + ".html", html("fragment " + name, 1000));
        }
        folder.write(CACHED.substring(1), template("1", "2", "3", "4", "5"));
        folder.write(PERSONAL.substring(1), template("1", "2", "3", "4", "private"));
        origin = Nginx.start(NGINX.formatted(folder.path()));
    }

    public ServerUnderTest d2o(Testbed testbed) {
        return testbed.d2o(CONFIG.formatted(origin.url("/")));
    }

    /** With the recipe from the manual in place of {@code esi.rb}. */
    public ServerUnderTest d2oWithOwnScript(Testbed testbed) throws IOException {
        String recipe = Files.readString(Launcher.HOME.resolve("conf/examples/own-includes.conf"));
        return testbed.d2o(recipe.substring(recipe.indexOf("hosts:")).replace("9000", "" + origin.port()));
    }

    public Varnish varnish(Testbed testbed) {
        return new Varnish(testbed, origin.port(), 64 << 20, VCL);
    }

    /** Two servers would also agree if neither assembled the page. */
    public static void requireAssembled(ServerUnderTest server, String path) {
        String page = Curl.get(Protocol.HTTP1, server.url(path)).body();
        if (page.length() != 20_000 || page.contains("esi:")) {
            throw new IllegalStateException(server.name() + " did not assemble " + path + ":\n" + page);
        }
    }

    @Override
    public void close() {
        origin.close();
        folder.close();
    }

    private static String template(String... fragments) {
        String text = html("template", 2500);
        return List.of(fragments).stream()
                .map(name -> "<esi:include src=\"/fragments/" + name + ".html\"/>")
                .collect(Collectors.joining(text, text, text));
    }

    private static String html(String name, int length) {
        String line = "<li class=\"item\"><a href=\"/items/1\">A line of the " + name + "</a></li>\n";
        return line.repeat(length / line.length() + 1).substring(0, length);
    }
}
