package d2o.core;

import d2o.http.Body;
import d2o.http.Request;
import d2o.loop.ConnectionMemory;
import org.jspecify.annotations.Nullable;

/** Counts the memory that is kept for one request towards {@code max-client-memory}, at most until it ends. */
public final class RequestMemory implements Body.Meter {
    /** What an open request takes beside its head and its bodies, roughly. */
    private static final int OVERHEAD_BYTES = 2048;

    private @Nullable ConnectionMemory connection;
    private long bytes;

    RequestMemory() {}

    /** For transports: counts the request, and all that it comes to {@link #hold}, against its client's connection. */
    public void chargeTo(ConnectionMemory connection, Request request) {
        this.connection = connection;
        hold(OVERHEAD_BYTES + request.headBytes());
        request.body().reportTo(this);
    }

    @Override
    public void hold(long change) {
        if (connection == null) return;
        bytes += change;
        connection.add(change);
    }

    /** What it holds; after the end, what it held last. */
    public long bytes() {
        return bytes;
    }

    RequestMemory forSubrequest() {
        RequestMemory own = new RequestMemory();
        own.connection = connection;
        return own;
    }

    void close() {
        if (connection != null) connection.add(-bytes);
        connection = null;
    }
}
