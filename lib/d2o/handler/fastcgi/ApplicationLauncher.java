package d2o.handler.fastcgi;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.nio.charset.StandardCharsets.UTF_8;

import d2o.config.User;
import d2o.os.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;

/**
 * A short-lived process that turns into a FastCGI application. It does what {@link ProcessBuilder} cannot: a process
 * group, a listening socket as descriptor 0, another user. Arguments: {@code COMMAND SERVER_UID [USER]}.
 */
final class ApplicationLauncher {
    /** Starts the last line before the command runs; the socket's path follows. Any other last line is a fault. */
    static final String READY = "ready at ";

    /**
     * Waits for the end of standard input, a pipe that closes however the server dies, and then ends the process group.
     * It keeps the starting user, so the application can neither stop it nor resist it.
     */
    private static final String WATCHER = """
            exec 3<&0
            (
              trap '' TERM
              read -r _ <&3
              rm -f "$2"; rmdir "${2%/*}"
              kill -TERM 0
              tenths=0
              while [ $((tenths += 1)) -le 50 ] && kill -0 "$1"; do sleep 0.1; done
              kill -KILL 0
            ) >/dev/null 2>&1 &
            """;

    private static final String SHELL = "/bin/sh";
    private static final int AF_UNIX = 1;
    private static final int SOCK_STREAM = 1;
    private static final int BACKLOG = 65535;

    /** The smallest {@code struct sockaddr_un} of any system. */
    private static final int ADDRESS_BYTES = 106;

    private ApplicationLauncher() {}

    static void main(String[] arguments) throws InterruptedException {
        try (Arena arena = Arena.ofConfined()) {
            Libc.call("setsid");
            String pid = Long.toString(ProcessHandle.current().pid());
            Path folder = Files.createTempDirectory("d2o-fastcgi-");
            Path socket = folder.resolve("socket");
            new ProcessBuilder(SHELL, "-c", WATCHER, "d2o-watcher", pid, socket.toString())
                    .inheritIO()
                    .start()
                    .waitFor();
            listenOnDescriptorZero(arena, socket.toString());
            int serverId = Integer.parseInt(arguments[1]);
            admitOnly(serverId, folder, socket);
            Optional<User> user = arguments.length > 2 ? User.named(arguments[2]) : User.withId(serverId);
            if (user.isPresent()) become(user.get());
            System.out.println(READY + socket);
            execute(arena, List.of(SHELL, "-c", arguments[0]));
        } catch (IOException e) {
            System.out.println(e.getMessage());
        }
    }

    /** Whoever can connect can run code as the application's user. The folder has been private until now. */
    private static void admitOnly(int serverId, Path folder, Path socket) throws IOException {
        Files.setPosixFilePermissions(socket, PosixFilePermissions.fromString("rw-------"));
        Files.setAttribute(socket, "unix:uid", serverId);
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwx--x--x"));
    }

    private static void listenOnDescriptorZero(Arena arena, String path) throws IOException {
        if (Short.BYTES + path.getBytes(UTF_8).length >= ADDRESS_BYTES) {
            throw new IOException("the path of its socket is too long: " + path);
        }
        MemorySegment address = arena.allocate(ADDRESS_BYTES, Short.BYTES);
        // On BSD and macOS, a length byte comes before the family.
        boolean isLinux = System.getProperty("os.name").equals("Linux");
        address.set(JAVA_SHORT, 0, (short) (isLinux ? AF_UNIX : AF_UNIX << 8));
        address.setString(Short.BYTES, path);
        int socket = Libc.call("socket", AF_UNIX, SOCK_STREAM, 0);
        Libc.call("bind", socket, address, ADDRESS_BYTES);
        Libc.call("listen", socket, BACKLOG);
        Libc.call("dup2", socket, 0);
        Libc.call("close", socket);
    }

    private static void become(User user) throws IOException {
        try {
            user.become();
        } catch (IOException e) {
            throw new IOException("only root can switch to \"" + user.name() + "\" (" + e.getMessage() + ")", e);
        }
    }

    private static void execute(Arena arena, List<String> words) throws IOException {
        MemorySegment argv = arena.allocate(ADDRESS, words.size() + 1);
        for (int i = 0; i < words.size(); i++) argv.setAtIndex(ADDRESS, i, arena.allocateFrom(words.get(i)));
        Libc.call("execv", argv.getAtIndex(ADDRESS, 0), argv);
    }
}
