package d2o.log;

import static java.util.Objects.requireNonNull;

import d2o.config.ConfigError;
import d2o.core.Exchange;
import d2o.core.service.Service;
import d2o.loop.ErrorLog;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import d2o.loop.Platform;
import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** The open target of one or more access logs. */
public final class LogFile implements Service {
    private record Open(OutputStream stream, LogWriter writer, ErrorLog errors) {}

    private final LogTarget target;
    private final AtomicBoolean overflowed = new AtomicBoolean();
    private final PerLoop<Batch> batches = new PerLoop<>(Batch::new);
    private volatile @Nullable Open open;

    public LogFile(LogTarget target) {
        this.target = target;
    }

    @Override
    public void check() {
        target.check();
    }

    @Override
    public void start(Platform platform) {
        LongAdder dropped = platform.counters().named("access-log.dropped");
        ErrorLog errors = platform.errorLog();
        OutputStream stream = target.open(platform.privileges());
        LogWriter writer = new LogWriter(
                stream,
                dropped::add,
                (lines, reason) -> errors.log("access-log %s: dropped %d: %s".formatted(target, lines, reason)));
        open = new Open(stream, writer, errors);
    }

    /** Call it on {@code loop}. It never waits. */
    public void write(Loop loop, byte[] line) {
        Batch batch = batches.get(loop);
        batch.lines.add(line);
        batch.endLine();
    }

    /** As the other {@code write}, but the line is made right in its batch. */
    void write(LogFormat format, Exchange exchange) {
        Batch batch = batches.get(exchange.loop());
        int start = batch.lines.size();
        try {
            format.addLine(exchange, batch.lines);
        } catch (RuntimeException e) {
            batch.lines.truncate(start);
            throw e;
        }
        batch.endLine();
    }

    private void handOver(byte[] lines, int count) {
        Open opened = requireNonNull(open);
        // The writer reports its losses itself, but cannot while it hangs in a write.
        if (!opened.writer().write(lines, count) && !overflowed.getAndSet(true)) {
            opened.errors().log("access-log " + target + ": its queue is full, so lines are being dropped");
        }
    }

    @Override
    public void close() {
        Open opened = open;
        if (opened == null) return;
        batches.forEach(Batch::flush);
        opened.writer().close();
        try {
            opened.stream().close();
        } catch (IOException e) {
            opened.errors().log("access-log " + target + ": " + ConfigError.reason(e));
        }
    }

    /** The lines of one round of a loop go to the writer together, so that loops seldom meet at its queue. */
    private final class Batch {
        private static final int FULL_BYTES = 16 * 1024;

        private final Loop loop;
        private final LineBuffer lines = new LineBuffer();
        private int count;

        Batch(Loop loop) {
            this.loop = loop;
        }

        void endLine() {
            if (count++ == 0) loop.execute(this::flush);
            if (lines.size() >= FULL_BYTES) flush();
        }

        void flush() {
            if (count > 0) handOver(lines.toArray(), count);
            lines.truncate(0);
            count = 0;
        }
    }
}
