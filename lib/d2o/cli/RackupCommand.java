package d2o.cli;

import d2o.cli.process.ExitCode;
import d2o.cli.process.ForegroundServer;
import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Position;
import d2o.config.Scope;
import d2o.server.Features;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code bin/d2o rackup}. */
@Command(
        name = "rackup",
        description = "Serve a Rack application and its public folder, with no config file.",
        sortOptions = false)
final class RackupCommand implements Callable<Integer> {
    private static final Position COMMAND_LINE = new Position("d2o rackup", 1, 1, 0, "", null);

    @Parameters(paramLabel = "FILE", arity = "0..1", description = "The rackup file (default: ${DEFAULT-VALUE}).")
    private Path rackup = Path.of("config.ru");

    @Option(
            names = {"-o", "--host"},
            paramLabel = "HOST",
            description = "The address to listen on (default: ${DEFAULT-VALUE}).")
    private String host = "127.0.0.1";

    @Option(
            names = {"-p", "--port"},
            paramLabel = "PORT",
            description = "The port to listen on (default: ${DEFAULT-VALUE}).")
    private int port = 9292;

    @Mixin
    StandardOptions standard = new StandardOptions();

    @Override
    public Integer call() {
        Semaphore stop = new Semaphore(0);
        try {
            ForegroundServer.serve(config(), stop::release, _ -> stop.acquireUninterruptibly());
            return ExitCode.OK;
        } catch (ConfigError e) {
            String name = COMMAND_LINE.file();
            System.err.println(
                    e.report().startsWith(name + ":")
                            ? name + ": " + e.summary()
                            : e.report().replace("\n  included from " + name + ":1", ""));
            return ExitCode.CONFIG;
        }
    }

    private Scope config() {
        List<Node.Entry> handlers = new ArrayList<>();
        Path files = rackup.resolveSibling("public");
        if (Files.isDirectory(files)) {
            handlers.add(entry("file.dir", scalar(files)));
            // A folder's name may well be one of the application's routes.
            handlers.add(entry("file.index", new Node.Sequence(COMMAND_LINE, List.of())));
        }
        handlers.add(entry("rack.app", scalar(rackup)));
        Node paths = mapping(entry("/", new Node.Mapping(COMMAND_LINE, handlers)));
        Scope global = new Scope(Features.ALL);
        global.apply(List.of(
                entry("listen", mapping(entry("host", scalar(host)), entry("port", scalar(port)))),
                entry("hosts", mapping(entry("default", mapping(entry("paths", paths)))))));
        return global;
    }

    private static Node scalar(Object value) {
        return new Node.Scalar(COMMAND_LINE, value.toString(), 1);
    }

    private static Node mapping(Node.Entry... entries) {
        return new Node.Mapping(COMMAND_LINE, List.of(entries));
    }

    private static Node.Entry entry(String key, Node value) {
        return new Node.Entry(scalar(key), value, false);
    }
}
