package bench;

import d2o.testing.Scratch;
import java.nio.file.Path;
import java.util.List;

/** Debian's Varnish on the server's core, in front of one origin. */
public final class Varnish implements AutoCloseable {
    private static final String VCL = """
            vcl 4.1;
            backend origin { .host = "127.0.0.1"; .port = "%d"; }
            %s
            """;

    private final Scratch folder = Scratch.create();
    private final ServerUnderTest server;

    /** @param subroutines VCL that runs ahead of the built-in rules, such as one that turns ESI on */
    public Varnish(Testbed testbed, int originPort, long storageBytes, String subroutines) {
        Path vcl = folder.write("bench.vcl", VCL.formatted(originPort, subroutines));
        server = new ServerUnderTest(
                "Varnish",
                port -> {
                    ProcessBuilder command = testbed.onServerCore("/usr/sbin/varnishd");
                    command.command().addAll(List.of("-F", "-j", "none", "-T", "none", "-a", "127.0.0.1:" + port));
                    command.command().addAll(List.of("-n", "" + folder.resolve("work"), "-f", "" + vcl));
                    command.command().addAll(List.of("-s", "malloc," + storageBytes));
                    return command;
                },
                "Child starts");
    }

    public ServerUnderTest server() {
        return server;
    }

    @Override
    public void close() {
        server.close();
        folder.close();
    }
}
