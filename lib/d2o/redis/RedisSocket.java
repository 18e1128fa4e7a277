package d2o.redis;

import d2o.loop.Loop;
import d2o.redis.RedisFailure.Kind;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.CodecException;
import io.netty.handler.codec.PrematureChannelClosureException;
import io.netty.handler.codec.redis.RedisArrayAggregator;
import io.netty.handler.codec.redis.RedisBulkStringAggregator;
import io.netty.handler.codec.redis.RedisDecoder;
import io.netty.handler.codec.redis.RedisMessage;
import io.netty.handler.flush.FlushConsolidationHandler;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One socket to Redis, from dialling to closing, with the commands that await its replies. Confined to its loop. */
public final class RedisSocket {
    private static final int MAX_REPLY_ITEMS = 1 << 22;
    private static final int MAX_REPLY_DEPTH = 64;
    private static final int COMMANDS_IN_A_FLUSH = 256;

    private record Sent(RedisCommand command, long at) {}

    final Subscriptions subscriptions = new Subscriptions();
    final Transaction transaction = new Transaction();

    private final Loop loop;
    private final RedisOptions options;
    private final Consumer<RedisSocket> onClose;

    /** Held back until AUTH and SELECT have succeeded, so that none runs as another user or in another database. */
    private final Queue<RedisCommand> held = new ArrayDeque<>();

    private final Queue<Sent> sent = new ArrayDeque<>();
    private @Nullable Future<Channel> dial;
    private @Nullable Channel channel;
    private @Nullable Future<?> timer;
    private long waitingBytes;
    private long replyBytes;

    /** When the last blocking command was answered. The time of the commands behind it counts from then. */
    private long unblockedAt = System.nanoTime();

    private boolean demoted;
    private boolean ready;
    private boolean retired;
    private boolean closed;

    RedisSocket(Loop loop, RedisOptions options, Consumer<RedisSocket> onClose) {
        this.loop = loop;
        this.options = options;
        this.onClose = onClose;
    }

    void open(Future<Channel> dialling) {
        dial = dialling;
        timer = loop.schedule(options.connectTimeout(), () -> fail(Kind.CONNECT_TIMEOUT, "connection timeout"));
        dialling.addListener(_ -> {
            if (dialling.isSuccess()) connected(dialling.getNow());
            else fail(Kind.CONNECTION, describe(dialling.cause()));
        });
    }

    void send(RedisCommand command) {
        if (closed) {
            command.reply().completeExceptionally(failure(Kind.CONNECTION, "connection closed"));
            return;
        }
        transaction.track(command);
        if (command.blocks()) command.reply().whenComplete((_, _) -> loop.execute(this::closeIfAbandoned));
        boolean overloaded = waitingBytes > options.bufferBytes();
        waitingBytes += command.estimatedBytes();
        if (ready && !overloaded) write(command);
        else held.add(command);
        // To drop this command alone would let those after it run without it.
        if (overloaded) fail(Kind.CONNECTION, "too many commands are waiting");
    }

    /** Whether closing it would lose nothing. */
    boolean isIdle() {
        return ready && sent.isEmpty() && subscriptions.isEmpty() && !transaction.isOpen();
    }

    /** Whether its server has become a replica, and another socket could take over without losing any state. */
    boolean shouldBeReplaced() {
        return demoted && subscriptions.isEmpty() && !transaction.isOpen();
    }

    boolean takesCommands() {
        return !retired && !closed;
    }

    /** Takes no more commands, and closes once those that it has are answered. */
    void retire() {
        retired = true;
        if (held.isEmpty() && sent.isEmpty()) fail(Kind.CONNECTION, "disconnected");
    }

    void fail(Kind kind, String reason) {
        RedisFailure failure = failure(kind, reason);
        close(failure, command -> command.reply().completeExceptionally(failure));
    }

    private void connected(Channel opened) {
        channel = opened;
        // A subscriber sends nothing, and would never learn that its peer has vanished.
        opened.config().setOption(ChannelOption.SO_KEEPALIVE, true);
        opened.pipeline()
                .addLast(
                        new FlushConsolidationHandler(COMMANDS_IN_A_FLUSH, true),
                        new ReplySizeLimit(),
                        new RedisDecoder(),
                        new RedisBulkStringAggregator(),
                        new RedisArrayAggregator(MAX_REPLY_ITEMS, MAX_REPLY_DEPTH),
                        new Reader());
        cancelTimer();
        if (!options.credentials().isEmpty()) {
            writeHandshake(new RedisCommand(Stream.concat(Stream.of("AUTH"), options.credentials().stream())
                    .toList()));
        }
        if (options.db() != 0) writeHandshake(RedisCommand.of("SELECT", Integer.toString(options.db())));
        if (sent.isEmpty()) becomeReady();
    }

    private void writeHandshake(RedisCommand command) {
        waitingBytes += command.estimatedBytes();
        write(command);
    }

    private void becomeReady() {
        ready = true;
        for (RedisCommand command; (command = held.poll()) != null; ) write(command);
        closeIfAbandoned();
    }

    private void write(RedisCommand command) {
        if (channel == null) throw new IllegalStateException("not connected yet");
        sent.add(new Sent(command, System.nanoTime()));
        if (timer == null) timer = loop.schedule(options.commandTimeout(), this::checkOldest);
        // A void promise sends a failure down the pipeline.
        channel.writeAndFlush(command.encode(channel.alloc()), channel.voidPromise());
    }

    /** Replies come in order, so one that is late holds up all the others. */
    private void checkOldest() {
        timer = null;
        Sent oldest = sent.peek();
        if (oldest == null) return;
        long waited = Math.min(System.nanoTime() - oldest.at(), System.nanoTime() - unblockedAt);
        long left = options.commandTimeout().plus(oldest.command().ownWait()).toNanos() - waited;
        if (left > 0) timer = loop.schedule(Duration.ofNanos(left), this::checkOldest);
        else fail(Kind.COMMAND_TIMEOUT, "command timeout");
    }

    private void received(RedisReply reply) {
        if (closed || subscriptions.deliver(reply)) return;
        Sent answered = sent.poll();
        if (answered == null) {
            // Redis sends an error unasked when it refuses a client.
            if (reply instanceof RedisReply.ErrorReply(String why)) fail(Kind.CONNECTION, why);
            else fail(Kind.PROTOCOL, "a reply to no command");
            return;
        }
        waitingBytes -= answered.command().estimatedBytes();
        if (answered.command().blocks()) {
            unblockedAt = System.nanoTime();
            cancelTimer();
            checkOldest();
        }
        if (reply instanceof RedisReply.ErrorReply error) {
            demoted |= error.isFromReplica() || error.isUnblockedByFailover();
        }
        if (ready) {
            subscriptions.track(answered.command(), reply);
            answered.command().reply().complete(reply);
        } else if (reply instanceof RedisReply.ErrorReply(String why)) {
            close(failure(Kind.CONNECTION, why), command -> command.reply().complete(reply));
        } else if (sent.isEmpty()) {
            becomeReady();
        }
        if (retired) retire();
        closeIfAbandoned();
    }

    /** Only a disconnect ends a blocking command, which would otherwise keep the socket, and take an item for nobody. */
    private void closeIfAbandoned() {
        if (sent.isEmpty() || transaction.isOpen()) return;
        for (Sent each : sent) {
            if (!each.command().reply().isDone()) return;
        }
        fail(Kind.CONNECTION, "disconnected");
    }

    /** Completing a command can run its Fiber at once, so this socket is put out of reach first. */
    private void close(RedisFailure cause, Consumer<RedisCommand> finish) {
        if (closed) return;
        closed = true;
        cancelTimer();
        if (dial != null) dial.cancel(false);
        if (channel != null) channel.close();
        List<RedisCommand> unanswered = new ArrayList<>();
        sent.forEach(each -> unanswered.add(each.command()));
        unanswered.addAll(held);
        sent.clear();
        held.clear();
        onClose.accept(this);
        unanswered.forEach(finish);
        subscriptions.fail(cause);
    }

    private void cancelTimer() {
        if (timer != null) timer.cancel(false);
        timer = null;
    }

    private RedisFailure failure(Kind kind, String reason) {
        return new RedisFailure(kind, options, reason);
    }

    private static String describe(Throwable failure) {
        if (failure instanceof PrematureChannelClosureException) return "connection closed within a reply";
        Throwable cause = failure.getCause();
        if (cause != null && cause.getMessage() != null) return describe(cause);
        String message = failure.getMessage();
        return message == null ? failure.getClass().getSimpleName() : message;
    }

    /** Netty takes 512 MiB for each string of a reply, which is more than many a server has. */
    private final class ReplySizeLimit extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext ctx, Object bytes) {
            replyBytes += ((ByteBuf) bytes).readableBytes();
            ctx.fireChannelRead(bytes);
            if (replyBytes > options.bufferBytes())
                fail(Kind.PROTOCOL, "a reply of over " + (options.bufferBytes() >> 20) + " MiB");
        }
    }

    private final class Reader extends SimpleChannelInboundHandler<RedisMessage> {
        @Override
        protected void channelRead0(ChannelHandlerContext ctx, RedisMessage message) {
            replyBytes = 0;
            received(RedisReply.of(message));
        }

        @Override
        public void channelInactive(ChannelHandlerContext ctx) {
            fail(Kind.CONNECTION, "connection closed");
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            boolean malformed = cause instanceof CodecException && ctx.channel().isActive();
            fail(malformed ? Kind.PROTOCOL : Kind.CONNECTION, describe(cause));
        }
    }
}
