package d2o.cli.process;

import d2o.loop.ErrorLog;
import io.netty.util.internal.logging.InternalLoggerFactory;
import io.netty.util.internal.logging.JdkLoggerFactory;
import java.io.IOException;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Keeps Netty's own logging from the user, except for what points to a bug. That goes to the error log. */
public final class NettyLog extends Handler implements AutoCloseable {
    /** Held here because a logger that is collected loses its settings. */
    private final Logger netty = Logger.getLogger("io.netty");

    private final ErrorLog log;

    NettyLog(ErrorLog log) {
        this.log = log;
        netty.setLevel(Level.WARNING);
        netty.setUseParentHandlers(false);
        netty.addHandler(this);
    }

    /**
     * Call it first of all. SLF4J is there for acme4j alone: its search for a provider would slow the start, and
     * complain where the server's user cannot reopen the jars.
     */
    public static void skipSlf4j() {
        InternalLoggerFactory.setDefaultFactory(JdkLoggerFactory.INSTANCE);
        System.getProperties().putIfAbsent("slf4j.provider", "org.slf4j.helpers.NOP_FallbackServiceProvider");
        System.getProperties().putIfAbsent("slf4j.internal.verbosity", "WARN");
    }

    @Override
    public void publish(LogRecord entry) {
        Throwable cause = entry.getThrown();
        if (cause == null) {
            if (entry.getLevel().equals(Level.SEVERE)) log.log("internal error: " + entry.getMessage());
        } else if (!(cause instanceof IOException || cause.getCause() instanceof IOException)) {
            StackTraceElement[] trace = cause.getStackTrace();
            log.log("internal error: " + cause + (trace.length == 0 ? "" : " at " + trace[0]));
        }
    }

    @Override
    public void flush() {}

    @Override
    public void close() {
        netty.removeHandler(this);
    }
}
