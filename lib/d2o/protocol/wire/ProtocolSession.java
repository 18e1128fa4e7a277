package d2o.protocol.wire;

import io.netty.channel.ChannelHandler;

/** The handler that speaks one protocol on one connection. */
public interface ProtocolSession extends ChannelHandler {
    /** Takes no new requests, and closes once the open ones have finished. */
    void drain();

    ConnectionActivity activity();
}
