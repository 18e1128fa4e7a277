package d2o.client;

import static io.netty.handler.codec.http2.DefaultHttp2LocalFlowController.DEFAULT_WINDOW_UPDATE_RATIO;

import io.netty.channel.Channel;
import io.netty.handler.codec.http2.AbstractHttp2ConnectionHandlerBuilder;
import io.netty.handler.codec.http2.DefaultHttp2Connection;
import io.netty.handler.codec.http2.DefaultHttp2LocalFlowController;
import io.netty.handler.codec.http2.DefaultHttp2RemoteFlowController;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2ConnectionDecoder;
import io.netty.handler.codec.http2.Http2ConnectionEncoder;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.UniformStreamByteDistributor;

/** Assembles Netty's codec under an {@link Http2ClientConnection}. */
final class Http2ClientConnectionBuilder
        extends AbstractHttp2ConnectionHandlerBuilder<Http2ClientConnection, Http2ClientConnectionBuilder> {
    private final ConnectionPool pool;
    private final Channel channel;
    private final ClientOptions options;

    Http2ClientConnectionBuilder(ConnectionPool pool, Channel channel, ClientOptions options) {
        this.pool = pool;
        this.channel = channel;
        this.options = options;
    }

    @Override
    protected Http2ClientConnection build() {
        Http2Connection connection = new DefaultHttp2Connection(false);
        // The connection's window refills at once: only a stream's own may close, or one slow reader would stop all.
        connection
                .local()
                .flowController(new DefaultHttp2LocalFlowController(connection, DEFAULT_WINDOW_UPDATE_RATIO, true));
        connection
                .remote()
                .flowController(
                        new DefaultHttp2RemoteFlowController(connection, new UniformStreamByteDistributor(connection)));
        connection(connection);
        initialSettings(new Http2Settings()
                .pushEnabled(false)
                // A smaller window would be overrun by what the backend sends before it has seen these settings.
                .initialWindowSize(Math.max(options.readAhead, Http2CodecUtil.DEFAULT_WINDOW_SIZE))
                .maxHeaderListSize(ResponseDecoder.MAX_HEAD_BYTES));
        // The limit is advice, and the backend's own 431 says more than a failure here would.
        encoderIgnoreMaxHeaderListSize(true);
        gracefulShutdownTimeoutMillis(0);
        return super.build();
    }

    @Override
    protected Http2ClientConnection build(
            Http2ConnectionDecoder decoder, Http2ConnectionEncoder encoder, Http2Settings settings) {
        return new Http2ClientConnection(decoder, encoder, settings, pool, channel, options.keepalive);
    }
}
