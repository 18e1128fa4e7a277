package d2o.protocol.http1;

import d2o.codec.Http1Encoder;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.loop.ConnectionMemory;
import d2o.loop.Deadline;
import d2o.protocol.http2.H2cUpgrade;
import d2o.protocol.http2.Http2Session;
import d2o.protocol.wire.ConnectionActivity;
import d2o.protocol.wire.ConnectionWriter;
import d2o.protocol.wire.Peer;
import d2o.protocol.wire.ProtocolSession;
import d2o.protocol.wire.RequestRules;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An HTTP/1 connection: serves its requests one after another. It goes on reading while a handler works, up to a bound,
 * because that is how it learns that the client has left.
 */
public final class Http1Session extends ChannelInboundHandlerAdapter implements ProtocolSession {
    private static final int MAX_READ_AHEAD = 64 * 1024;

    /** A longer read is the start of an upload. If it waited, the next read would have to be copied onto its end. */
    private static final int MAX_DEFERRED_BYTES = 8 * 1024;

    private final Peer peer;
    private final RequestRules rules;
    private final ConnectionActivity activity;
    private final Deadline headDeadline;
    private final Deadline bodyDeadline;
    private final Runnable catchUpTask = this::catchUp;
    private final RequestReader reader = new RequestReader();
    private final Channel channel;
    private final ConnectionWriter connectionWriter;
    private final ConnectionMemory.Gauge input;

    private @Nullable Http1Transport current;

    /** Set once the client has closed its sending half, and is taken to wait for its answers. */
    private @Nullable HalfCloseMonitor halfClose;

    private long requestCount;
    private int unwrittenResponses;

    /** When the first byte of the head that is being read arrived; 0 between requests. */
    private long headBeganAt;

    private boolean inputIsDeferred;
    private boolean advancing;
    private boolean draining;
    private boolean finished;

    public Http1Session(Channel channel, Peer peer) {
        this.channel = channel;
        this.connectionWriter = new ConnectionWriter(channel, peer);
        this.peer = peer;
        this.input = peer.connectionMemory().newGauge();
        this.rules = new RequestRules(peer);
        this.activity = new ConnectionActivity(peer);
        this.headDeadline =
                new Deadline(peer.loop(), peer.setting(Http1Directives.REQUEST_TIMEOUT), this::onHeadTimeout);
        this.bodyDeadline =
                new Deadline(peer.loop(), peer.setting(Http1Directives.REQUEST_IO_TIMEOUT), this::onBodyTimeout);
    }

    // Events of the channel.

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        headDeadline.restart();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        if (finished) {
            ReferenceCountUtil.release(bytes);
            return;
        }
        connectionWriter.beginRead();
        boolean wasIdle = requestCount > 0 && current == null && reader.unreadBytes() == 0;
        reader.append(context, (ByteBuf) bytes);
        if (wasIdle && reader.unreadBytes() < MAX_DEFERRED_BYTES) deferInput();
        else advanceThroughPipeline();
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        connectionWriter.endRead();
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (!channel.isWritable()) return;
        connectionWriter.measureQueue();
        if (current != null) current.resumeWriting();
        else advanceSoon();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent) onInputEnd();
        context.fireUserEventTriggered(event);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        catchUp();
        peer.report(cause);
        channel.close();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        finish();
        context.fireChannelInactive();
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        finish();
        connectionWriter.release();
        activity.markClosed();
    }

    @Override
    public void drain() {
        draining = true;
        activity.markShuttingDown();
        catchUp();
        if (current != null) current.closeUpgradedStream();
        else if (headBeganAt == 0) close(reader.unreadBytes() > 0);
    }

    @Override
    public ConnectionActivity activity() {
        return activity;
    }

    // For the current request.

    Peer peer() {
        return peer;
    }

    RequestRules rules() {
        return rules;
    }

    Channel channel() {
        return channel;
    }

    ConnectionWriter connectionWriter() {
        return connectionWriter;
    }

    boolean isDraining() {
        return draining;
    }

    boolean isHalfClosed() {
        return halfClose != null;
    }

    void probe() {
        if (current != null) current.probe();
    }

    /** Does all that can be done with the bytes at hand. Harmless at any time. */
    void advance() {
        if (advancing) return;
        advancing = true;
        try {
            boolean moved = true;
            while (moved && !finished) moved = current == null ? beginRequest() : continueRequest(current);
        } finally {
            advancing = false;
        }
        if (finished) return;
        boolean waitingForBody = current != null && current.isWaitingForBody();
        if (current != null && current.isBodyTooSlow()) bodyDeadline.restart(Duration.ZERO);
        else if (waitingForBody) bodyDeadline.restart();
        else bodyDeadline.stop();
        // What is being parsed may outgrow the bound by one unfinished line, which the parser limits.
        boolean hasRoom = reader.unreadBytes() < MAX_READ_AHEAD || headBeganAt != 0 || waitingForBody;
        ChannelConfig config = channel.config();
        if (config.isAutoRead() != hasRoom) config.setAutoRead(hasRoom);
        input.set(reader.heldBytes());
    }

    /** For a caller that is in the middle of one request, and must not find itself running the next. */
    void advanceSoon() {
        if (advancing || finished) return;
        if (reader.unreadBytes() == 0) advance();
        else peer.loop().execute(this::advance);
    }

    /** Takes ownership of {@code bytes}. */
    void write(ByteBuf bytes) {
        channel.write(bytes, channel.voidPromise());
        connectionWriter.flushSoon();
    }

    void onResponseQueued() {
        unwrittenResponses++;
    }

    void onResponseWritten(boolean success) {
        unwrittenResponses--;
        if (success) awaitRequest();
        else channel.close();
    }

    /** Closes once all that is queued has been written. */
    void close(boolean clientMayBeSending) {
        finish();
        if (clientMayBeSending) connectionWriter.closeLingering();
        else connectionWriter.close();
    }

    void reset() {
        finish();
        channel.flush();
        connectionWriter.reset();
    }

    /** A loop reads all its sockets before it serves any, which keeps the code of each stage in the CPU's cache. */
    private void deferInput() {
        inputIsDeferred = true;
        peer.loop().deferred().add(catchUpTask);
        input.set(reader.heldBytes());
    }

    /** Serves the deferred input, if any. An event that came after it must not take effect first. */
    private void catchUp() {
        if (!inputIsDeferred) return;
        inputIsDeferred = false;
        try {
            advance();
        } catch (Throwable e) {
            channel.pipeline().fireExceptionCaught(e);
        }
        if (reader.unreadBytes() > 0) peer.loop().execute(this::advanceThroughPipeline);
    }

    /** Pipelined requests are to share one flush. */
    private void advanceThroughPipeline() {
        advance();
        while (reader.unreadBytes() > 0 && peer.loop().deferred().runNow()) advance();
    }

    private boolean beginRequest() {
        if (reader.unreadBytes() == 0) return awaitInput();
        if (headBeganAt == 0 && !channel.isWritable()) return false;
        boolean fresh = headBeganAt == 0;
        if (fresh) headBeganAt = System.nanoTime();
        activity.markActive();

        boolean preface = requestCount == 0 && allowsHttp2() && reader.resemblesHttp2();
        if (preface && reader.holdsWholePreface()) {
            handOver(Http2Session.create(channel, peer), _ -> {});
            return false;
        }
        if (!preface && reader.next() instanceof HttpRequest message) {
            serve(message);
            return true;
        }
        if (fresh) headDeadline.restart();
        return awaitInput();
    }

    /** Nothing more can be done with the bytes at hand. Always false. */
    private boolean awaitInput() {
        if (isHalfClosed()) close(false);
        return false;
    }

    private void serve(HttpRequest message) {
        long beganAt = headBeganAt;
        headBeganAt = 0;
        headDeadline.stop();
        requestCount++;
        Http1RequestHead head;
        try {
            head = Http1RequestHead.of(message, peer.connection().scheme(), rules);
        } catch (Failure failure) {
            current = new Http1Transport(this, Http1RequestHead.unreadable(message, rules), requestCount, beganAt);
            ReferenceCountUtil.release(message);
            current.refuse(failure);
            return;
        }
        // The parser follows even a head without a body with an empty last piece.
        if (head.bodyLength() == 0) ReferenceCountUtil.release(reader.next());
        if (head.upgradable() && upgradeToHttp2(head.request())) return;
        current = new Http1Transport(this, head, requestCount, beganAt);
        current.start(reader);
    }

    private boolean continueRequest(Http1Transport transport) {
        if (!transport.isFinished()) return transport.feed(reader) || (transport.hasBodyToCome() && awaitInput());
        current = null;
        if (transport.isPersistent() && !draining) awaitRequest();
        else close(transport.mayStillReceive() || reader.unreadBytes() > 0);
        return true;
    }

    /** The client's time starts only when it has been sent all that it asked for. */
    private void awaitRequest() {
        if (finished || current != null || unwrittenResponses > 0) return;
        if (headBeganAt == 0) activity.markIdle();
        headDeadline.restart();
    }

    private boolean allowsHttp2() {
        return peer.connection().tls() == null
                && !draining
                && !isHalfClosed()
                && peer.setting(Http1Directives.UPGRADE_TO_HTTP2);
    }

    private boolean upgradeToHttp2(Request request) {
        Http2Settings settings = allowsHttp2() ? H2cUpgrade.settingsOffered(request.headers()) : null;
        if (settings == null) return false;
        Headers headers = new Headers().add(HttpHeaderNames.UPGRADE, "h2c");
        Http1Encoder head =
                ResponseHeadEncoder.openHead(101, headers).field(HttpHeaderNames.CONNECTION, HttpHeaderValues.UPGRADE);
        channel.write(head.endLine().toBuffer(channel.alloc(), 0), channel.voidPromise());
        handOver(Http2Session.create(channel, peer), http2 -> http2.serveUpgraded(request, settings));
        return true;
    }

    private void handOver(Http2Session successor, Consumer<Http2Session> prepare) {
        ByteBuf unread = reader.takeUnread();
        channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, false);
        channel.config().setAutoRead(true);
        ChannelHandlerContext context = channel.pipeline().context(this);
        channel.pipeline().replace(this, null, successor);
        prepare.accept(successor);
        context.fireChannelRead(unread).fireChannelReadComplete();
    }

    private void onInputEnd() {
        catchUp();
        if (finished || isHalfClosed()) return;
        // Netty's TLS engines write nothing more once they have read a close_notify.
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        if (tls != null && tls.sslCloseFuture().isSuccess()) {
            close(false);
        } else if (current != null && current.takesFinForLeaving(reader.unreadBytes() > 0)) {
            current.breakOff();
        } else {
            halfClose = new HalfCloseMonitor(this);
            advance();
        }
    }

    private void onHeadTimeout() {
        if (unwrittenResponses > 0) return;
        peer.count("http1-errors.request-timeout");
        close(false);
    }

    private void onBodyTimeout() {
        if (current == null) return;
        peer.count("http1-errors.request-io-timeout");
        current.refuse(RequestRules.timedOut());
        advance();
    }

    /** No more requests are read. */
    private void finish() {
        if (finished) return;
        finished = true;
        activity.markShuttingDown();
        headDeadline.cancel();
        bodyDeadline.cancel();
        if (halfClose != null) halfClose.cancel();
        if (current != null) current.abandon(reader);
        current = null;
        reader.release();
        input.set(0);
    }
}
