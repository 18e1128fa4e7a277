package d2o.cli.process;

import d2o.os.Descriptors;
import d2o.os.Libc;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.lang.foreign.Arena;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Leaving the terminal. A JVM cannot fork, so the command starts again as a child. Its parent stays until it serves,
 * and so can still tell the user why a start failed.
 */
public final class Daemon {
    private static final String PROPERTY = "d2o.daemon";

    /** The child's last byte on standard error once it serves. */
    private static final int READY = 0;

    private static final int READ_AND_WRITE = 2;
    private static final int STDERR = 2;

    private Daemon() {}

    public static boolean isThisProcess() {
        return Boolean.getBoolean(PROPERTY);
    }

    /** The command that runs this program again, with one more system property. */
    public static List<String> commandWith(String property, Class<?> main, List<String> arguments) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(List.of("-D" + property, "-cp", System.getProperty("java.class.path"), main.getName()));
        command.addAll(arguments);
        return command;
    }

    /** Starts the daemon, and returns the exit code for this process. */
    public static int start(Class<?> main, List<String> arguments) throws IOException, InterruptedException {
        List<String> command = commandWith(PROPERTY + "=true", main, arguments);
        Process child =
                new ProcessBuilder(command).redirectOutput(Redirect.DISCARD).start();
        child.getOutputStream().close();
        try (InputStream errors = child.getErrorStream()) {
            for (int octet = errors.read(); octet >= 0; octet = errors.read()) {
                if (octet == READY) {
                    System.err.println("running as a daemon (pid:" + child.pid() + ")");
                    return ExitCode.OK;
                }
                System.err.write(octet);
            }
        }
        System.err.flush();
        return child.waitFor();
    }

    /**
     * For a daemon whose standard streams go to its error log, and whose config needs the working directory for a
     * reload. Call it before that log opens, and run the result once it serves.
     */
    public static Runnable leaveSession() throws IOException {
        Libc.call("setsid");
        OutputStream parent = Descriptors.writing(Libc.call("dup", STDERR));
        return () -> {
            try (parent) {
                parent.write(READY);
            } catch (IOException _) {
                // The parent was interrupted, and the daemon can do without it.
            }
        };
    }

    /** Called in the daemon once it serves. Lets go of the session, the working directory and the parent. */
    public static void release() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            Libc.call("setsid");
            Libc.call("chdir", arena.allocateFrom("/"));
            int devNull = Libc.call("open", arena.allocateFrom("/dev/null"), READ_AND_WRITE);
            System.err.write(READY);
            System.err.flush();
            for (int stream = 0; stream <= 2; stream++) Libc.call("dup2", devNull, stream);
            Libc.call("close", devNull);
        }
    }
}
