package d2o.protocol.http2.framing;

import io.netty.util.collection.IntObjectHashMap;
import io.netty.util.collection.IntObjectMap;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The streams of one connection that are not closed, and the IDs that each side has used. */
public final class StreamTable {
    private final IntObjectMap<Stream> streams = new IntObjectHashMap<>();
    private final ClosedStreams closed = new ClosedStreams();
    private int requestCount;
    private int lastRequestId;
    private int lastPushId;
    private boolean refusing;

    StreamTable() {}

    public @Nullable Stream get(int id) {
        return streams.get(id);
    }

    public boolean isEmpty() {
        return streams.isEmpty();
    }

    /** A copy, in the order of the IDs. */
    public List<Stream> all() {
        List<Stream> all = new ArrayList<>(streams.values());
        all.sort(Comparator.comparingInt(Stream::id));
        return all;
    }

    ClosedStreams closed() {
        return closed;
    }

    /** How many of them the client has opened. */
    int requestCount() {
        return requestCount;
    }

    int lastRequestId() {
        return lastRequestId;
    }

    /** Whether its owner has not come to this ID yet. */
    boolean isIdle(int id) {
        return id > (id % 2 == 0 ? lastPushId : lastRequestId);
    }

    /** The client has come to this ID, whether or not the stream gets to open. */
    void useRequestId(int id) {
        if (id - lastRequestId > 2) closed.noteGap(lastRequestId, id);
        lastRequestId = id;
    }

    boolean hasPushIdsLeft() {
        return lastPushId < Integer.MAX_VALUE - 1;
    }

    int nextPushId() {
        lastPushId += 2;
        return lastPushId;
    }

    /** Goes with a GOAWAY that names {@link #lastRequestId}. */
    void refuseNewRequests() {
        refusing = true;
    }

    /** Whether it comes after our GOAWAY, so that its frames mean nothing (RFC 9113, 6.8). */
    boolean isIgnored(int id) {
        return refusing && id % 2 == 1 && id > lastRequestId;
    }

    void add(Stream stream) {
        streams.put(stream.id(), stream);
        if (!stream.isPush()) requestCount++;
    }

    /** False if it was gone already. */
    boolean remove(Stream stream) {
        if (streams.remove(stream.id()) == null) return false;
        if (!stream.isPush()) requestCount--;
        return true;
    }
}
