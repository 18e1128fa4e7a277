package d2o.log;

import d2o.loop.ErrorLog;
import d2o.os.StandardStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.function.Consumer;

/**
 * Makes a standard stream behave like a log until it is closed: a reader that stops costs output, and holds up nobody.
 * The descriptor is left alone, so that child processes and the last words of the JVM still reach it.
 */
public final class QueuedOutput implements AutoCloseable {
    private final StandardStream stream;
    private final PrintStream former;
    private final LogWriter writer;
    private final boolean waitsAtClose;

    /** @param waitsAtClose whether closing waits for the reader without a limit, as a program's own writes would */
    public QueuedOutput(StandardStream stream, ErrorLog log, boolean waitsAtClose) {
        boolean isOut = stream == StandardStream.OUT;
        FileDescriptor descriptor = isOut ? FileDescriptor.out : FileDescriptor.err;
        String name = isOut ? "standard output" : "standard error";
        this.stream = stream;
        this.waitsAtClose = waitsAtClose;
        this.former = isOut ? System.out : System.err;
        this.writer = new LogWriter(
                new FileOutputStream(descriptor),
                _ -> {},
                (writes, reason) -> log.log("%s: dropped %d: %s".formatted(name, writes, reason)));
        stream.setQueue(bytes -> writer.write(bytes, 1));
        install(new PrintStream(new Diverted(stream, descriptor), true, former.charset()));
    }

    /** Writes what is still queued. */
    @Override
    public void close() {
        if (waitsAtClose) writer.closeWhenWritten();
        else writer.close();
        // A write to a stream that is still stalled would keep the process from ending.
        if (writer.isStalled()) return;
        stream.setQueue(null);
        install(former);
    }

    private void install(PrintStream printer) {
        if (stream == StandardStream.OUT) System.setOut(printer);
        else System.setErr(printer);
    }

    /** JRuby looks behind {@code System.out} for a {@code FileOutputStream}, to learn the descriptor. */
    private static final class Diverted extends FileOutputStream {
        private final StandardStream stream;

        Diverted(StandardStream stream, FileDescriptor descriptor) {
            super(descriptor);
            this.stream = stream;
        }

        @Override
        public void write(int octet) throws IOException {
            write(new byte[] {(byte) octet}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            Consumer<byte[]> queue = stream.queue();
            if (queue == null) super.write(bytes, offset, length);
            else queue.accept(Arrays.copyOfRange(bytes, offset, offset + length));
        }

        @Override
        public void close() {}
    }
}
