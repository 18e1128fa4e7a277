package d2o.cli;

import d2o.cli.process.ExitCode;
import d2o.handler.fastcgi.Gateway;
import java.io.IOException;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The command line of {@code share/h2o/fastcgi-cgi}. It does without picocli, as the {@link Gateway} has no libraries. */
final class CgiGateway {
    private static final int BACKLOG = 4096;
    private static final String USAGE = """
            Usage: fastcgi-cgi [OPTION]...
            Runs CGI scripts for a FastCGI server.

              --listen=PATH      listen on this Unix socket, not on descriptor 0
              --max-workers=N    run at most N scripts at once (default: 64)
              --pass-authz       pass the Authorization header on, as HTTP_AUTHORIZATION
              --verbose          report each script on standard error
              --help             show this text
            """;

    private @Nullable Path socket;
    private int maxWorkers = 64;
    private boolean passesAuthorization;
    private boolean verbose;
    private boolean wantsHelp;

    private CgiGateway() {}

    static void main(String[] arguments) {
        try {
            CgiGateway command = new CgiGateway();
            for (Queue<String> remaining = new ArrayDeque<>(List.of(arguments)); !remaining.isEmpty(); )
                command.readOption(remaining);
            command.run();
        } catch (IllegalArgumentException e) {
            System.err.println("fastcgi-cgi: " + e.getMessage() + "; see --help");
            System.exit(ExitCode.USAGE);
        } catch (IOException e) {
            System.err.println("fastcgi-cgi: cannot listen: " + e.getMessage());
            System.exit(ExitCode.SOFTWARE);
        }
    }

    private void readOption(Queue<String> remaining) {
        String[] option = remaining.remove().split("=", 2);
        switch (option[0]) {
            case "--listen" -> socket = Path.of(value(option, remaining));
            case "--max-workers" -> maxWorkers = positive(value(option, remaining));
            case "--pass-authz" -> passesAuthorization = true;
            case "--verbose" -> verbose = true;
            case "--help" -> wantsHelp = true;
            default -> throw new IllegalArgumentException("unknown option " + option[0]);
        }
    }

    private static String value(String[] option, Queue<String> remaining) {
        String value = option.length > 1 ? option[1] : remaining.poll();
        if (value == null || value.isEmpty()) throw new IllegalArgumentException(option[0] + " needs a value");
        return value;
    }

    private static int positive(String text) {
        if (text.matches("[1-9]\\d{0,8}")) return Integer.parseInt(text);
        throw new IllegalArgumentException("--max-workers must be a positive number, got \"" + text + "\"");
    }

    private void run() throws IOException {
        if (wantsHelp) System.out.print(USAGE);
        else new Gateway(maxWorkers, passesAuthorization, verbose).serve(socket == null ? inherited() : listen(socket));
    }

    private static ServerSocketChannel inherited() throws IOException {
        if (System.inheritedChannel() instanceof ServerSocketChannel listener) return listener;
        throw new IllegalArgumentException("descriptor 0 is no listening socket: use fastcgi.spawn, or --listen");
    }

    private static ServerSocketChannel listen(Path path) throws IOException {
        UnixDomainSocketAddress address = UnixDomainSocketAddress.of(path);
        if (Files.exists(path)
                && Files.readAttributes(path, BasicFileAttributes.class).isOther()) {
            try {
                SocketChannel.open(address).close();
            } catch (ConnectException _) {
                Files.delete(path); // Left by a gateway that has died.
            }
        }
        return ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(address, BACKLOG);
    }
}
