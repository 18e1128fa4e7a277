package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.PROTOCOL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.STREAM_CLOSED;
import static io.netty.handler.codec.http2.Http2Exception.connectionError;
import static io.netty.handler.codec.http2.Http2Exception.streamError;

import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2ConnectionAdapter;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Stream;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Netty forgets a stream when it closes. What a later frame means depends on how it did (RFC 9113, 5.1). */
final class ClosedStreams extends Http2ConnectionAdapter {
    private static final int RESETS_REMEMBERED = 128;

    private final Http2Connection connection;
    private final Queue<Integer> recentResets = new ArrayDeque<>(0);
    private int highestForgottenReset;
    private int lastOpened = -1;

    // The latest run of IDs that the client passed over lies between these two.
    private int gapStart;
    private int gapEnd;

    ClosedStreams(Http2Connection connection) {
        this.connection = connection;
        connection.addListener(this);
    }

    @Override
    public void onStreamAdded(Http2Stream stream) {
        if (!connection.remote().created(stream)) return;
        if (stream.id() > lastOpened + 2) {
            gapStart = lastOpened;
            gapEnd = stream.id();
        }
        lastOpened = stream.id();
    }

    void noteReset(int id) {
        if (recentResets.size() == RESETS_REMEMBERED) {
            highestForgottenReset = Math.max(highestForgottenReset, recentResets.remove());
        }
        recentResets.add(id);
    }

    /**
     * The error that a client's frame really is, given the one that Netty took it for. Null if the frame was already on
     * its way when we reset its stream.
     */
    @Nullable
    Http2Exception reclassify(Http2Exception.StreamException error) {
        int id = error.streamId();
        // Only the message tells the frame's type.
        String message = String.valueOf(error.getMessage());
        if (error.error() != STREAM_CLOSED) {
            Http2Stream stream = connection.stream(id);
            boolean ended = stream != null && !stream.state().remoteSideOpen();
            boolean lateHeaders = ended && message.contains("too many headers");
            return lateHeaders ? streamError(id, STREAM_CLOSED, "stream %d has ended", id) : error;
        }
        if (recentResets.contains(id)) return null;
        // Late DATA costs no more than its stream.
        if (!message.contains("HEADERS") || id <= highestForgottenReset) return error;
        if (id > gapStart && id < gapEnd) return connectionError(PROTOCOL_ERROR, "stream %d comes out of order", id);
        return connectionError(STREAM_CLOSED, "stream %d is closed", id);
    }

    /**
     * Netty takes a stream whose head it has refused for one that was never opened, and would end the connection over
     * the body that follows.
     */
    void closeRefused(int id) {
        Http2Connection.Endpoint<?> client = connection.remote();
        if (!client.isValidStreamId(id) || client.mayHaveCreatedStream(id)) return;
        int limit = client.maxActiveStreams();
        try {
            client.maxActiveStreams(limit + 1);
            client.createStream(id, true).close();
        } catch (Http2Exception _) {
            // It came after our GOAWAY, and Netty ignores the rest of it.
        } finally {
            client.maxActiveStreams(limit);
        }
    }
}
