package d2o.ruby.isolation;

import d2o.testing.Launcher;
import d2o.testing.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The ways to serve {@code app.rb}, whose {@code APP} is a lambda from a path to a text. */
enum ScriptHost {
    HANDLER,
    /** With all Ruby compiled at its first call. */
    COMPILED_HANDLER,
    RACK_APP,
    TRUSTERD,
    /** The app has loaded before d2o, and the JVM has none of d2o's flags. */
    JRUBY_PROGRAM;

    private static final String YAML = """
            listen: {host: 127.0.0.1, port: %d}
            user: %s
            num-threads: 1
            hosts:
              default:
                paths:
                  /:
                    %s: %s
            """;

    private static final String TRUSTERD_PROGRAM = """
            require_relative "app"
            require "http2" unless defined?(HTTP2)
            s = HTTP2::Server.new(port: %d, server_host: "127.0.0.1", tls: false, callback: true)
            s.set_map_to_storage_cb { s.set_content_cb { s.rputs APP.(s.uri) } }
            s.run
            """;

    ProcessBuilder command(Scratch folder, int port) throws IOException {
        String load = "require '%s'\n".formatted(folder.resolve("app.rb"));
        String app = "->(env) { [200, {}, [APP.(env['PATH_INFO'])]] }";
        return switch (this) {
            case HANDLER -> yaml(folder, port, "mruby.handler-file", folder.write("handler.rb", load + app));
            case COMPILED_HANDLER -> {
                ProcessBuilder command = HANDLER.command(folder, port);
                String options = " -Djruby.jit.threshold=1 -Djruby.jit.background=false";
                command.environment().merge("JAVA_OPTS", options, String::concat);
                yield command;
            }
            case RACK_APP -> yaml(folder, port, "rack.app", folder.write("config.ru", load + "run " + app));
            case TRUSTERD ->
                Launcher.command(
                        "-c",
                        folder.write("conf.rb", TRUSTERD_PROGRAM.formatted(port))
                                .toString());
            case JRUBY_PROGRAM -> {
                Path build = Path.of(System.getProperty("d2o.build"));
                yield new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/java",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        build + "/classes:"
                                + Files.readString(build.resolve("classpath")).strip(),
                        "org.jruby.main.Main",
                        "--disable-gems",
                        folder.write("program.rb", TRUSTERD_PROGRAM.formatted(port))
                                .toString());
            }
        };
    }

    private static ProcessBuilder yaml(Scratch folder, int port, String directive, Path script) {
        String config = YAML.formatted(port, System.getProperty("user.name"), directive, script);
        return Launcher.command("-c", folder.write("h2o.conf", config).toString());
    }
}
