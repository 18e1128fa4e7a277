package d2o.protocol.http2.framing;

import static io.netty.handler.codec.http2.Http2Error.PROTOCOL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.STREAM_CLOSED;
import static io.netty.handler.codec.http2.Http2Exception.connectionError;
import static io.netty.handler.codec.http2.Http2Exception.streamError;

import io.netty.handler.codec.http2.Http2Exception;
import java.util.ArrayDeque;
import java.util.Queue;

/** What a frame on a closed stream means depends on how the stream closed (RFC 9113, 5.1). */
final class ClosedStreams {
    private static final int RESETS_REMEMBERED = 128;

    private final Queue<Integer> recentResets = new ArrayDeque<>(0);
    private int highestForgottenReset;

    // The latest run of IDs that the client passed over lies between these two.
    private int gapStart;
    private int gapEnd;

    void noteGap(int lastOpened, int opened) {
        gapStart = lastOpened;
        gapEnd = opened;
    }

    void noteReset(int id) {
        if (recentResets.size() == RESETS_REMEMBERED) {
            highestForgottenReset = Math.max(highestForgottenReset, recentResets.remove());
        }
        recentResets.add(id);
    }

    /** Returns if the frame may have been on its way when we reset its stream. Late DATA costs only its stream. */
    void checkData(int id) throws Http2Exception {
        if (!recentResets.contains(id)) throw streamError(id, STREAM_CLOSED, "stream %d is closed", id);
    }

    /** As {@link #checkData}, for HEADERS. */
    void checkHeaders(int id) throws Http2Exception {
        if (id <= highestForgottenReset || recentResets.contains(id)) checkData(id);
        else if (id > gapStart && id < gapEnd)
            throw connectionError(PROTOCOL_ERROR, "stream %d comes out of order", id);
        else throw connectionError(STREAM_CLOSED, "stream %d is closed", id);
    }
}
