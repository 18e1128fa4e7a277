package d2o.protocol.http2.framing;

import static java.util.Objects.requireNonNullElse;

import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Settings;

/** What the client's SETTINGS frames have said so far. Its limit on header lists is advice, and is not kept. */
public record ClientSettings(
        long headerTableSize, boolean allowsPush, long maxStreams, int initialWindowSize, int maxFrameSize) {
    static final ClientSettings INITIAL = new ClientSettings(
            Http2CodecUtil.DEFAULT_HEADER_TABLE_SIZE,
            true,
            Integer.MAX_VALUE,
            Http2CodecUtil.DEFAULT_WINDOW_SIZE,
            Http2CodecUtil.DEFAULT_MAX_FRAME_SIZE);

    ClientSettings with(Http2Settings changes) {
        return new ClientSettings(
                requireNonNullElse(changes.headerTableSize(), headerTableSize),
                requireNonNullElse(changes.pushEnabled(), allowsPush),
                requireNonNullElse(changes.maxConcurrentStreams(), maxStreams),
                requireNonNullElse(changes.initialWindowSize(), initialWindowSize),
                requireNonNullElse(changes.maxFrameSize(), maxFrameSize));
    }
}
