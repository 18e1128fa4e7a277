package d2o.protocol.http2;

import d2o.core.Exchange;
import d2o.protocol.wire.DataFrameReader;
import d2o.protocol.wire.RequestRules;
import io.netty.handler.codec.http2.Http2CodecUtil;

/** The body of an HTTP/2 request. It opens the client's window as it is read. */
final class Http2RequestBody extends DataFrameReader {
    private final Http2Session session;
    private final Http2Transport transport;
    private boolean hasWideWindow;

    Http2RequestBody(Http2Session session, Http2Transport transport, long length) {
        super(length, session.rules().bodyLimit(), session.channel().alloc());
        this.session = session;
        this.transport = transport;
    }

    @Override
    public void consumed(int bytes) {
        session.frames().consume(transport.stream(), bytes);
    }

    @Override
    protected Exchange exchange() {
        return transport.exchange();
    }

    @Override
    protected boolean isArriving() {
        return transport.stream().isReceiving();
    }

    @Override
    protected void onDemand() {
        transport.sendContinue();
        boolean small = pipe().length() >= 0 && pipe().length() <= Http2CodecUtil.DEFAULT_WINDOW_SIZE;
        if (!hasWideWindow && !small) hasWideWindow = session.windows().widen(transport.stream());
    }

    @Override
    protected void onTooLarge() {
        transport.refuse(RequestRules.tooLarge());
    }

    @Override
    protected void onFinished() {
        if (hasWideWindow) session.windows().releaseWide();
        hasWideWindow = false;
    }
}
