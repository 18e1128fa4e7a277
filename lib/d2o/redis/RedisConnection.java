package d2o.redis;

import d2o.loop.Loop;
import d2o.redis.RedisFailure.Kind;
import d2o.redis.Subscriptions.Topic;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Pipelines commands to one Redis, in the order sent. It connects at first use and again after any disconnect, and
 * never repeats a command. It also connects again when its server has become a replica, as the address may by then
 * lead to the new primary. Any thread may make one; it is then confined to its loop.
 */
public final class RedisConnection {
    /** An address that always leads to a replica must not cost a connection for each write. */
    private static final Duration FAILOVER_INTERVAL = Duration.ofSeconds(1);

    private final RedisSockets sockets;
    private final Loop loop;
    private RedisOptions options;
    private @Nullable RedisSocket socket;
    private @Nullable Transaction interrupted;
    private long nextFailover = System.nanoTime();

    public RedisConnection(RedisSockets sockets, Loop loop, RedisOptions options) {
        this.sockets = sockets;
        this.loop = loop;
        this.options = options;
    }

    public void send(RedisCommand command) {
        if (socket != null && socket.shouldBeReplaced() && nextFailover - System.nanoTime() <= 0) {
            nextFailover = System.nanoTime() + FAILOVER_INTERVAL.toNanos();
            socket.retire();
        }
        RedisSocket usable = usableSocket();
        if (interrupted != null && interrupted.includes(command)) {
            command.reply().completeExceptionally(failure("the connection was lost during this transaction"));
            return;
        }
        if (command.name().equals("select")) command.reply().thenAccept(reply -> rememberDb(command, reply));
        if (usable == null) usable = connect();
        if (usable == null) command.reply().completeExceptionally(tooManySockets());
        else usable.send(command);
    }

    /** Nobody waits for this blocking command any more. Its socket closes once no other command needs it. */
    public void abandon(RedisCommand command) {
        command.reply().completeExceptionally(failure("the wait for this command was interrupted"));
    }

    /** Returns null if no socket can be had. */
    public @Nullable RedisSocket connect() {
        if (usableSocket() == null) socket = sockets.open(loop, options);
        return socket;
    }

    public boolean isConnected() {
        return usableSocket() != null;
    }

    /** Commands that were already sent still get their replies. */
    public void disconnect() {
        if (socket != null) socket.retire();
    }

    /** The database for later sockets. */
    public void useDb(int db) {
        options = options.withDb(db);
    }

    public SubscriberQueue newSubscriberQueue(List<Topic> topics, LongConsumer meter) {
        return new SubscriberQueue(topics.size(), meter, queue -> {
            removeSubscriber(topics, queue);
            queue.fail(failure("the subscriber fell more than " + (SubscriberQueue.MAX_BYTES >> 20) + " MiB behind"));
        });
    }

    /** Sends a command for each topic, so that each has exactly one reply. The outcome is the first error, or the last reply. */
    public void subscribe(List<Topic> topics, SubscriberQueue queue, CompletableFuture<RedisReply> outcome) {
        RedisSocket usable = connect();
        if (usable == null) {
            outcome.completeExceptionally(tooManySockets());
            return;
        }
        for (Topic topic : topics) {
            RedisCommand command = topic.subscribe();
            command.reply().whenComplete((reply, failure) -> {
                if (failure != null) outcome.completeExceptionally(failure);
                else if (reply instanceof RedisReply.ErrorReply || topic.equals(topics.getLast()))
                    outcome.complete(reply);
                if (reply instanceof RedisReply.ErrorReply) removeSubscriber(topics, queue);
            });
            usable.subscriptions.add(topic, queue);
            usable.send(command);
        }
    }

    /** @param names none means all channels, or all patterns */
    public void unsubscribe(boolean patterns, List<String> names) {
        RedisSocket usable = usableSocket();
        if (usable == null) return;
        List<Topic> topics = names.isEmpty()
                ? usable.subscriptions.topics(patterns)
                : names.stream().map(name -> new Topic(patterns, name)).toList();
        // All are sent before any reader wakes, as it may send a command that only an unsubscribed socket takes.
        topics.forEach(topic -> usable.send(topic.unsubscribe()));
        topics.forEach(usable.subscriptions::remove);
    }

    private void rememberDb(RedisCommand select, RedisReply reply) {
        if (reply.equals(new RedisReply.Text("OK")))
            useDb(Integer.parseInt(select.arguments().getLast()));
    }

    private void removeSubscriber(List<Topic> topics, SubscriberQueue queue) {
        RedisSocket usable = usableSocket();
        if (usable == null) return;
        for (Topic topic : topics) {
            if (usable.subscriptions.remove(topic, queue)) usable.send(topic.unsubscribe());
        }
    }

    private @Nullable RedisSocket usableSocket() {
        if (socket == null) return null;
        if (socket.takesCommands()) {
            sockets.touch(loop, socket);
            return socket;
        }
        if (socket.transaction.isOpen()) interrupted = socket.transaction;
        socket = null;
        return null;
    }

    private RedisFailure tooManySockets() {
        return failure("too many connections are open");
    }

    private RedisFailure failure(String reason) {
        return new RedisFailure(Kind.CONNECTION, options, reason);
    }
}
