package bench.client;

import java.io.IOException;
import java.util.List;

/** A connection that checks every reply, which load generators do not. */
public interface CheckedConnection extends AutoCloseable {
    /** Sends all the requests at once, and throws unless each gets its own reply. */
    void exchange(List<CheckedRequest> requests) throws IOException;

    /** Starts a GET whose reply nobody will look at. */
    void start(String target) throws IOException;

    /** Walks away from all that {@link #start} began. */
    void abandon() throws IOException;

    @Override
    void close() throws IOException;
}
