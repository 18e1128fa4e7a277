package d2o.cache.purge;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import d2o.loop.Loop;
import d2o.loop.PerLoop;
import d2o.redis.RedisCommand;
import d2o.redis.RedisConnection;
import d2o.redis.RedisOptions;
import d2o.redis.RedisReply;
import d2o.redis.RedisSockets;
import d2o.store.StoreFailure;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Carries purges between the servers that share a Redis. They go into a stream, not a channel, so that a server which
 * has lost its connection catches up when it is back.
 */
public final class PurgeLog {
    private static final String MAX_LENGTH = "100000";
    private static final String FIELD = "purge";
    private static final Duration RETRY = Duration.ofSeconds(1);

    /** How far one server has read. It lasts as long as that server's cache. */
    public static final class Position {
        private final String server = UUID.randomUUID().toString();
        private final AtomicReference<@Nullable Long> firstUse = new AtomicReference<>();
        private volatile @Nullable String lastId;

        /** Until then there is nothing to purge, and no need for a connection. */
        public boolean isInUse() {
            return firstUse.get() != null;
        }
    }

    private final RedisSockets sockets;
    private final RedisOptions options;
    private final String stream;
    private final Position position;
    private final Consumer<Purge> purger;
    private final PerLoop<RedisConnection> writers;
    private final AtomicBoolean following = new AtomicBoolean();
    private volatile boolean closed;

    /** @param purger applies a purge of another server to this one */
    public PurgeLog(
            RedisSockets sockets, RedisOptions options, String prefix, Position position, Consumer<Purge> purger) {
        this.sockets = sockets;
        this.options = options;
        this.stream = prefix + "cache:purges";
        this.position = position;
        this.purger = purger;
        this.writers = new PerLoop<>(loop -> new RedisConnection(sockets, loop, options));
    }

    /** Call it on {@code loop}. The future fails with a {@link StoreFailure}. */
    public CompletableFuture<?> append(Loop loop, Purge purge) {
        String text =
                String.join(" ", position.server, purge.kind().name(), purge.soft() ? "soft" : "hard", purge.value());
        return send(writers.get(loop), "XADD", stream, "MAXLEN", "~", MAX_LENGTH, "*", FIELD, text)
                .exceptionally(failure -> {
                    throw StoreFailure.unavailable("the purge has reached only this server: " + reason(failure));
                });
    }

    /** Begins to apply the purges of other servers, unless it does already. */
    public void follow(Loop loop) {
        if (following.get() || following.getAndSet(true)) return;
        position.firstUse.compareAndSet(null, System.nanoTime());
        loop.execute(new Follower(loop)::poll);
    }

    public void close() {
        closed = true;
    }

    private static CompletableFuture<RedisReply> send(RedisConnection connection, String... words) {
        RedisCommand command = RedisCommand.of(words);
        connection.send(command);
        return command.reply().thenApply(reply -> {
            if (reply instanceof RedisReply.ErrorReply(String message)) throw StoreFailure.unavailable(message);
            return reply;
        });
    }

    private static String reason(Throwable failure) {
        return String.valueOf(requireNonNullElse(failure.getCause(), failure).getMessage());
    }

    private static List<RedisReply> items(RedisReply reply) {
        return reply instanceof RedisReply.Array(List<RedisReply> items) ? items : List.of();
    }

    private static String text(RedisReply reply) {
        return reply instanceof RedisReply.Text(String text) ? text : "";
    }

    private final class Follower {
        private final Loop loop;
        private final RedisConnection connection;
        private boolean failing;

        Follower(Loop loop) {
            this.loop = loop;
            this.connection = new RedisConnection(sockets, loop, options);
        }

        void poll() {
            if (closed) return;
            String lastId = position.lastId;
            (lastId == null ? findStart() : readAfter(lastId))
                    .whenComplete((_, failure) -> loop.execute(() -> onPolled(failure)));
        }

        /** The ids of a stream are times by Redis's own clock. */
        private CompletableFuture<?> findStart() {
            return send(connection, "TIME").thenAccept(reply -> {
                List<RedisReply> time = items(reply);
                long now = 1000 * Long.parseLong(text(time.get(0))) + Long.parseLong(text(time.get(1))) / 1000;
                long inUse = NANOSECONDS.toMillis(System.nanoTime() - requireNonNull(position.firstUse.get()));
                position.lastId = (now - inUse - 1) + "-0";
            });
        }

        private CompletableFuture<?> readAfter(String id) {
            // A reply within the timeout shows that the connection still lives.
            long wait = Math.max(1, options.commandTimeout().toMillis() / 2);
            return send(connection, "XREAD", "COUNT", "256", "BLOCK", "" + wait, "STREAMS", stream, id)
                    .thenCompose(reply -> items(reply).isEmpty()
                            ? CompletableFuture.completedFuture(0)
                            : Purge.offLoop(
                                    loop,
                                    () -> apply(
                                            items(items(items(reply).getFirst()).getLast()))));
        }

        private int apply(List<RedisReply> records) {
            for (RedisReply record : records) {
                String[] words = text(items(items(record).getLast()).getLast()).split(" ", 4);
                position.lastId = text(items(record).getFirst());
                if (words[0].equals(position.server)) continue;
                purger.accept(new Purge(Purge.Kind.valueOf(words[1]), words[3], words[2].equals("soft")));
            }
            return records.size();
        }

        private void onPolled(@Nullable Throwable failure) {
            if (closed) return;
            if (failure != null && !failing) {
                loop.platform().errorLog().log("cannot read the purges of other servers for now: " + reason(failure));
            }
            failing = failure != null;
            if (failing) loop.schedule(RETRY, this::poll);
            else poll();
        }
    }
}
