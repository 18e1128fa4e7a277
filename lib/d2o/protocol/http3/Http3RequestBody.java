package d2o.protocol.http3;

import d2o.core.Exchange;
import d2o.protocol.wire.DataFrameReader;
import d2o.protocol.wire.RequestRules;
import io.netty.handler.codec.quic.QuicStreamChannel;

/** The body of an HTTP/3 request. QUIC opens the client's window as the stream is read, so it is read on demand. */
final class Http3RequestBody extends DataFrameReader {
    private final Http3Transport transport;
    private final QuicStreamChannel channel;

    Http3RequestBody(Http3Transport transport, QuicStreamChannel channel, long length, RequestRules rules) {
        super(length, rules.bodyLimit(), channel.alloc());
        this.transport = transport;
        this.channel = channel;
        channel.config().setAutoRead(false);
    }

    @Override
    protected Exchange exchange() {
        return transport.exchange();
    }

    @Override
    protected boolean isArriving() {
        return !channel.isInputShutdown();
    }

    @Override
    protected void onDemand() {
        transport.sendContinue();
        writeBatch();
        if (pipe().hasDemand()) channel.read();
    }

    @Override
    protected void onTooLarge() {
        transport.refuse(RequestRules.tooLarge());
    }

    /** What still arrives is dropped. Unread, it would use up the window that all streams share. */
    @Override
    protected void onFinished() {
        if (isArriving()) channel.eventLoop().execute(() -> channel.config().setAutoRead(true));
    }
}
