package d2o.cli;

import d2o.cli.process.ControlSocket;
import d2o.cli.process.ExitCode;
import d2o.cli.process.UnixSocket;
import d2o.config.ConfigError;
import d2o.config.User;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.ParentCommand;

/** {@code bin/d2o reload}. */
@Command(
        name = "reload",
        description = "Reload the server that runs a config, wait, and report the outcome.",
        sortOptions = false)
final class ReloadCommand implements Callable<Integer> {
    private static final int MAX_ANSWER_BYTES = 1 << 20;

    private record Server(UnixSocket socket, int uid) {}

    @Mixin
    private ConfigOption config = new ConfigOption();

    @ParentCommand
    @SuppressWarnings("NullAway.Init") // Picocli sets it.
    private Main main;

    @Override
    public Integer call() {
        Path file = config.orThatOf(main);
        if (ConfigOption.isRuby(file)) return fail(ExitCode.USAGE, "a Ruby config takes a restart");
        if (!ControlSocket.isSupported()) return fail(ExitCode.UNAVAILABLE, "this needs Linux; send SIGHUP instead");
        try {
            List<Server> servers = serversOf(file);
            if (servers.isEmpty()) return fail(ExitCode.UNAVAILABLE, "no server is running " + file.toAbsolutePath());
            int worst = ExitCode.OK;
            for (Server server : servers) worst = Math.max(worst, reload(server.socket()));
            return worst;
        } catch (IOException e) {
            return fail(ExitCode.UNAVAILABLE, "cannot reach the server: " + ConfigError.reason(e));
        }
    }

    /** Anyone can listen on such an address, so another user's counts only if root and we have none. */
    private static List<Server> serversOf(Path file) throws IOException {
        List<Server> servers = new ArrayList<>();
        for (String address : ControlSocket.addressesFor(file)) {
            try {
                UnixSocket socket = UnixSocket.connect(UnixSocket.STREAM, address);
                UnixSocket.Peer peer = socket.peer();
                if (peer.pid() == 0) socket.close();
                else servers.add(new Server(socket, peer.uid()));
            } catch (IOException _) {
                // It is stopping.
            }
        }
        List<Server> trusted = servers.stream()
                .filter(server -> server.uid() == 0 || server.uid() == User.currentId())
                .toList();
        return trusted.isEmpty() ? servers : trusted;
    }

    private static int reload(UnixSocket server) throws IOException {
        try (server) {
            try {
                server.send(ControlSocket.RELOAD);
            } catch (IOException _) {
                // It has refused us already, and its answer says why.
            }
            String[] answer = server.receive(MAX_ANSWER_BYTES).split("\n", 2);
            if (answer.length < 2 || !answer[0].matches("\\d{1,2}")) {
                return fail(ExitCode.UNAVAILABLE, "the server ended without an answer");
            }
            int exitCode = Integer.parseInt(answer[0]);
            (exitCode == ExitCode.OK ? System.out : System.err).print(answer[1]);
            return exitCode;
        }
    }

    private static int fail(int exitCode, String reason) {
        System.err.println("d2o reload: " + reason);
        return exitCode;
    }
}
