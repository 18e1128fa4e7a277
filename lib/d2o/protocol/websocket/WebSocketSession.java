package d2o.protocol.websocket;

import static io.netty.handler.codec.http.websocketx.WebSocketCloseStatus.ABNORMAL_CLOSURE;
import static io.netty.handler.codec.http.websocketx.WebSocketCloseStatus.EMPTY;
import static io.netty.handler.codec.http.websocketx.WebSocketCloseStatus.ENDPOINT_UNAVAILABLE;
import static io.netty.handler.codec.http.websocketx.WebSocketCloseStatus.MESSAGE_TOO_BIG;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.http.Pump;
import d2o.loop.Loop;
import d2o.protocol.wire.SendQueue;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.websocketx.BinaryWebSocketFrame;
import io.netty.handler.codec.http.websocketx.CloseWebSocketFrame;
import io.netty.handler.codec.http.websocketx.PingWebSocketFrame;
import io.netty.handler.codec.http.websocketx.PongWebSocketFrame;
import io.netty.handler.codec.http.websocketx.TextWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketCloseStatus;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One open WebSocket. It answers pings and closes by itself, whatever its handler is doing. Confined to the loop, but
 * for the methods that say otherwise.
 */
public final class WebSocketSession implements Pump.Sink, Pipe.Source, FrameCodec.Listener {
    public record Options(int maxMessageBytes, Duration pingInterval) {}

    public record Closure(int code, String reason) {}

    /** How much may wait in each direction before whoever produces it must pause. */
    private static final int WINDOW_BYTES = SendQueue.WINDOW_BYTES;

    private final Exchange exchange;
    private final Loop loop;
    private final Options options;
    private final Runnable onPeerGone;
    private final Pipe outgoing = new Pipe(Body.UNKNOWN_LENGTH, this);
    private final SendQueue sendQueue;
    private final Queue<WebSocketMessage> receiveQueue = new ConcurrentLinkedQueue<>();
    private final AtomicLong receiveQueueWeight = new AtomicLong();
    private final Queue<CompletableFuture<Boolean>> readers = new ArrayDeque<>();
    private final List<CompletableFuture<Boolean>> writers = new ArrayList<>();
    private final AtomicLong unsent = new AtomicLong();
    private volatile @Nullable Closure closure;
    private @Nullable FrameCodec codec;
    private @Nullable Pump incoming;
    private @Nullable Future<?> heartbeat;
    private boolean alive = true;

    /** The message that the handler read last, which it is taken to keep until it reads again. */
    private volatile int weightInHand;

    /** What the client's messages count for in {@code max-client-memory}. */
    private long receivedBytesHeld;

    /**
     * Safe on any thread.
     *
     * @param onPeerGone runs when the session ends other than by {@link #close}
     */
    public WebSocketSession(Exchange exchange, Options options, Runnable onPeerGone) {
        this.exchange = exchange;
        this.loop = exchange.loop();
        this.sendQueue = new SendQueue(outgoing, exchange);
        this.options = options;
        this.onPeerGone = onPeerGone;
    }

    /** Takes ownership of {@code stream}, and returns the body for the 101. */
    public Body open(Body stream) {
        codec = new FrameCodec(options.maxMessageBytes(), this);
        heartbeat = loop.schedule(options.pingInterval(), this::checkKeepAlive);
        incoming = new Pump(stream, this);
        incoming.run();
        return outgoing;
    }

    /** Null while the session is open. Safe on any thread. */
    public @Nullable Closure closure() {
        return closure;
    }

    /** Announces a {@link #send}, and says whether the client then lags. Safe on any thread. */
    public boolean reserve(WebSocketMessage message) {
        return unsent.addAndGet(message.weight()) > WINDOW_BYTES;
    }

    public void send(WebSocketMessage message, boolean broadcast) {
        if (broadcast && sendQueue.isTooLong()) sendQueue.dropClient();
        ByteBuf content = Unpooled.wrappedBuffer(message.bytes());
        write(message.isText() ? new TextWebSocketFrame(content) : new BinaryWebSocketFrame(content));
        unsent.addAndGet(-message.weight());
        wakeWriters();
    }

    /** Completes {@code room} when more may be sent, or with false when the session has ended. */
    public void awaitRoom(CompletableFuture<Boolean> room) {
        writers.add(room);
        wakeWriters();
    }

    /** Completes {@code arrival} when {@link #poll} is worth a try. */
    public void awaitMessage(CompletableFuture<Boolean> arrival) {
        readers.removeIf(Future::isDone);
        readers.add(arrival);
        countReceived();
        resumeReading();
        wakeReaders();
    }

    /** The oldest unread message. Safe on any thread. */
    public @Nullable WebSocketMessage poll() {
        WebSocketMessage message = receiveQueue.poll();
        weightInHand = message == null ? 0 : message.weight();
        if (message != null) receiveQueueWeight.addAndGet(-message.weight());
        return message;
    }

    /** Sends what is queued, then a close frame, and ends the stream. Does nothing the second time. */
    public void close(int code, String reason) {
        if (closure != null) return;
        write(code == EMPTY.code() ? new CloseWebSocketFrame() : new CloseWebSocketFrame(code, reason));
        end(new Closure(code, reason));
        outgoing.end(null);
    }

    /** The server is stopping. The handler learns of it as it does of a client that closes. */
    public void goAway() {
        closeForPeer(ENDPOINT_UNAVAILABLE.code(), "");
    }

    /** The stream has broken, or never opened. */
    public void abort() {
        if (closure != null) return;
        end(new Closure(ABNORMAL_CLOSURE.code(), ""));
        outgoing.fail(Failure.clientLeft());
        onPeerGone.run();
    }

    // What the client sends.

    @Override
    public boolean isReady() {
        // A client that pings without reading the pongs is paused too.
        return receiveQueueWeight.get() < WINDOW_BYTES && outgoing.queuedBytes() <= WINDOW_BYTES;
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        alive = true;
        if (codec == null) chunk.release();
        else codec.decode(chunk);
        countReceived();
        wakeReaders();
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        abort();
    }

    @Override
    public void onError(Throwable cause) {
        abort();
    }

    @Override
    public void onFrame(WebSocketFrame frame) {
        if (closure != null) return;
        switch (frame) {
            case PingWebSocketFrame _ ->
                write(new PongWebSocketFrame(frame.content().retain()));
            case PongWebSocketFrame _ -> {}
            case CloseWebSocketFrame close ->
                closeForPeer(close.statusCode() < 0 ? EMPTY.code() : close.statusCode(), close.reasonText());
            default ->
                receive(new WebSocketMessage(
                        ByteBufUtil.getBytes(frame.content()), frame instanceof TextWebSocketFrame));
        }
    }

    @Override
    public void onViolation(WebSocketCloseStatus status) {
        closeForPeer(status.code(), status.reasonText());
    }

    // What the client takes.

    @Override
    public void demand() {}

    @Override
    public void consumed(int bytes) {
        sendQueue.taken();
        // A client that is working through a backlog cannot have seen our ping yet.
        if (outgoing.queuedBytes() > 0) alive = true;
        unsent.addAndGet(-bytes);
        if (outgoing.queuedBytes() > WINDOW_BYTES) return;
        // Later, as the pipe is in the middle of handing a chunk over.
        if (outgoing.queuedBytes() + bytes > WINDOW_BYTES) loop.execute(this::resumeReading);
        wakeWriters();
    }

    @Override
    public void closed(@Nullable Throwable cause) {
        abort();
    }

    private void receive(WebSocketMessage message) {
        if (message.bytes().length > options.maxMessageBytes()) {
            onViolation(MESSAGE_TOO_BIG);
            return;
        }
        receiveQueueWeight.addAndGet(message.weight());
        receiveQueue.add(message);
    }

    private void countReceived() {
        long held = (codec == null ? 0 : codec.heldBytes()) + receiveQueueWeight.get() + weightInHand;
        exchange.memory().hold(held - receivedBytesHeld);
        receivedBytesHeld = held;
    }

    private void closeForPeer(int code, String reason) {
        if (closure != null) return;
        close(code, reason);
        onPeerGone.run();
    }

    private void write(WebSocketFrame frame) {
        if (codec == null || closure != null) {
            frame.release();
            return;
        }
        codec.encode(frame, bytes -> {
            unsent.addAndGet(bytes.readableBytes());
            sendQueue.write(bytes);
        });
    }

    private void checkKeepAlive() {
        resumeReading();
        if (closure != null) return;
        // While the handler leaves the receive queue full, a pong cannot get through, and that is not the client's
        // fault.
        boolean readingPaused = receiveQueueWeight.get() >= WINDOW_BYTES && outgoing.queuedBytes() == 0;
        if (!alive && !readingPaused) {
            abort();
            return;
        }
        heartbeat = loop.schedule(options.pingInterval(), this::checkKeepAlive);
        write(new PingWebSocketFrame());
        alive = false;
    }

    private void end(Closure how) {
        closure = how;
        if (heartbeat != null) heartbeat.cancel(false);
        if (incoming != null) incoming.stop(null);
        if (codec != null) loop.execute(codec::close);
        // Later, so that no handler runs in the middle of this.
        loop.execute(() -> {
            wakeReaders();
            wakeWriters();
        });
    }

    private void resumeReading() {
        if (incoming != null) incoming.run();
    }

    private void wakeReaders() {
        while (!readers.isEmpty() && (closure != null || !receiveQueue.isEmpty()))
            readers.remove().complete(true);
    }

    private void wakeWriters() {
        if (writers.isEmpty() || (closure == null && outgoing.queuedBytes() > WINDOW_BYTES)) return;
        List<CompletableFuture<Boolean>> woken = List.copyOf(writers);
        writers.clear();
        loop.execute(() -> woken.forEach(room -> room.complete(closure == null)));
    }
}
