package d2o.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import d2o.loop.ErrorLog;
import d2o.metrics.Counters;
import java.io.OutputStream;
import java.util.concurrent.atomic.LongAdder;

/** An error log that writes to a stream, which stays the caller's to close. */
public final class StreamErrorLog implements ErrorLog, AutoCloseable {
    private static final int MAX_ENTRY_CHARS = 64 << 10;

    private final LogWriter writer;
    private volatile LongAdder dropped = new LongAdder();

    public StreamErrorLog(OutputStream out) {
        this.writer = new LogWriter(
                out,
                entries -> dropped.add(entries),
                (entries, reason) -> log("error-log: dropped " + entries + ": " + reason));
    }

    @Override
    public void log(String message) {
        writer.write(entry(message).getBytes(UTF_8), 1);
    }

    @Override
    public void countDropsIn(Counters counters) {
        dropped = counters.named("error-log.dropped");
    }

    /** Writes what is still queued. */
    @Override
    public void close() {
        writer.close();
    }

    private static String entry(String message) {
        String text = message.stripTrailing();
        int length = Math.min(text.length(), MAX_ENTRY_CHARS);
        StringBuilder entry = new StringBuilder(length + 1);
        for (int i = 0; i < length; i++) {
            char c = text.charAt(i);
            if (c == '\n') entry.append("\n  ");
            else if (c != '\t' && Character.isISOControl(c)) entry.append("\\x%02x".formatted((int) c));
            else entry.append(c);
        }
        if (length < text.length())
            entry.append("... (").append(text.length() - length).append(" more characters)");
        return entry.append('\n').toString();
    }
}
