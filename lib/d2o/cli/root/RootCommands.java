package d2o.cli.root;

import d2o.os.ChildProcess;
import d2o.os.Descriptors;
import d2o.os.Descriptors.Ends;
import d2o.os.Libc;
import d2o.os.PrivilegedAction;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;

/**
 * The commands that the helper runs for the server. That gets four pipes for each: the input, the output, one that
 * brings the exit code, and one on which a byte asks for SIGTERM.
 */
final class RootCommands {
    private static final int MAX_RUNNING = 1024;

    private final Semaphore room = new Semaphore(MAX_RUNNING);

    /** In the helper: starts the command, and sends its pipes. */
    void start(PrivilegedAction command, int socket) throws IOException {
        if (!room.tryAcquire()) throw new IOException(MAX_RUNNING + " commands are running already");
        Ends input = Descriptors.pipe();
        Ends output = Descriptors.pipe();
        Ends exit = Descriptors.pipe();
        Ends stop = Descriptors.pipe();
        try {
            ProcessBuilder builder = ChildProcess.builder(command).redirectInput(new File("/dev/fd/" + input.read()));
            if (command.kind() == PrivilegedAction.Kind.RUN_AND_READ)
                builder.redirectOutput(new File("/dev/fd/" + output.write()));
            supervise(
                    ChildProcess.of(builder.start()),
                    Descriptors.writing(exit.write()),
                    Descriptors.reading(stop.read()));
        } catch (IOException e) {
            room.release();
            close(input.write(), output.read(), exit.read(), stop.write(), exit.write(), stop.read());
            throw e;
        } finally {
            close(input.read(), output.write());
        }
        int[] theirs = {input.write(), output.read(), exit.read(), stop.write()};
        try {
            RootHelperProtocol.grant(socket, theirs);
        } finally {
            close(theirs);
        }
    }

    /** In the server: takes ownership of those pipes. */
    static ChildProcess childBehind(int[] pipes) {
        OutputStream stop = Descriptors.writing(pipes[3]);
        CompletableFuture<Integer> exitCode = new CompletableFuture<>();
        Thread.ofPlatform().name("d2o-child").daemon().start(() -> {
            try (stop;
                    InputStream exit = Descriptors.reading(pipes[2])) {
                exitCode.complete(exit.read());
            } catch (IOException e) {
                exitCode.completeExceptionally(e);
            }
        });
        return new ChildProcess(Descriptors.writing(pipes[0]), Descriptors.reading(pipes[1]), exitCode, () -> {
            try {
                stop.write(0);
            } catch (IOException _) {
                // It has just ended.
            }
        });
    }

    private void supervise(ChildProcess child, OutputStream exit, InputStream stop) {
        child.exitCode().thenAccept(code -> {
            try (exit) {
                exit.write(code);
            } catch (IOException _) {
                // The server has gone.
            }
            room.release();
        });
        Thread.ofPlatform().daemon().start(() -> {
            try (stop) {
                if (stop.read() >= 0) child.terminator().run();
            } catch (IOException _) {
                // Likewise.
            }
        });
    }

    private static void close(int... descriptors) throws IOException {
        for (int descriptor : descriptors) Libc.call("close", descriptor);
    }
}
