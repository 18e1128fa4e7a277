package d2o.protocol.http2;

import d2o.protocol.wire.Peer;
import d2o.protocol.wire.RequestRules;
import io.netty.channel.Channel;
import io.netty.handler.codec.http2.AbstractHttp2ConnectionHandlerBuilder;
import io.netty.handler.codec.http2.DefaultHttp2ConnectionDecoder;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2ConnectionDecoder;
import io.netty.handler.codec.http2.Http2ConnectionEncoder;
import io.netty.handler.codec.http2.Http2Settings;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Assembles Netty's codec, with its guards against floods of frames, under a session. */
final class Http2SessionBuilder extends AbstractHttp2ConnectionHandlerBuilder<Http2Session, Http2SessionBuilder> {
    /** It notes each frame that it ignores, so a client could flood stderr. Held here, or the level would be lost. */
    private static final Logger DECODER_LOG = Logger.getLogger(DefaultHttp2ConnectionDecoder.class.getName());

    static {
        DECODER_LOG.setLevel(Level.WARNING);
    }

    private final Channel channel;
    private final Peer peer;

    Http2SessionBuilder(Channel channel, Peer peer) {
        this.channel = channel;
        this.peer = peer;
    }

    @Override
    protected Http2Session build() {
        Http2Connection connection = PriorityTree.newConnection();
        connection.local().flowController(ReceiveWindows.newController(connection));
        connection(connection);
        initialSettings(new Http2Settings()
                .maxConcurrentStreams(peer.setting(Http2Directives.MAX_STREAMS))
                .maxHeaderListSize(RequestRules.MAX_HEAD_BYTES));
        validateRequiredPseudoHeaders(true);
        // Closing the channel closes it now. An orderly end is Http2Shutdown's job.
        decoupleCloseAndGoAway(true);
        // Admission counts resets instead: Netty's flat rate would cut off a busy proxy in front of us.
        decoderEnforceMaxRstFramesPerWindow(0, 0);
        encoderEnforceMaxRstFramesPerWindow(0, 0);
        // The limit is advice, and a client is better placed than we are to fail a response that exceeds it.
        encoderIgnoreMaxHeaderListSize(true);
        return super.build();
    }

    @Override
    protected Http2Session build(
            Http2ConnectionDecoder decoder, Http2ConnectionEncoder encoder, Http2Settings settings) {
        return new Http2Session(decoder, encoder, settings, channel, peer);
    }
}
