package d2o.os;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.InputStream;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;

/**
 * A running command, whoever started it.
 *
 * @param output its standard output and error; empty unless it is a {@link PrivilegedAction.Kind#RUN_AND_READ}
 * @param terminator sends SIGTERM to it and to its descendants
 */
public record ChildProcess(
        OutputStream input, InputStream output, CompletableFuture<Integer> exitCode, Runnable terminator) {
    public static ProcessBuilder builder(PrivilegedAction command) {
        ProcessBuilder builder = new ProcessBuilder(command.arguments());
        return command.kind() == PrivilegedAction.Kind.RUN_AND_READ
                ? builder.redirectErrorStream(true)
                : builder.redirectOutput(Redirect.INHERIT).redirectError(Redirect.INHERIT);
    }

    public static ChildProcess of(Process process) {
        return new ChildProcess(
                process.getOutputStream(),
                process.getInputStream(),
                process.onExit().thenApply(Process::exitValue),
                () -> {
                    List<ProcessHandle> descendants = process.descendants().toList();
                    // Process.destroy would also close the input, and so wait for a write in progress.
                    process.toHandle().destroy();
                    descendants.forEach(ProcessHandle::destroy);
                });
    }

    /** Says whether it ended in time. */
    public boolean awaitExit(Duration limit) {
        try {
            exitCode.get(limit.toNanos(), NANOSECONDS);
            return true;
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            return false;
        } catch (ExecutionException | TimeoutException _) {
            return false;
        }
    }
}
