package d2o.store;

import d2o.loop.ErrorLog;
import d2o.loop.PerLoop;
import d2o.redis.RedisCommand;
import d2o.redis.RedisConnection;
import d2o.redis.RedisFailure;
import d2o.redis.RedisOptions;
import d2o.redis.RedisReply;
import d2o.redis.RedisSockets;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Entries in Redis, through one connection for each loop. docs/state.md describes the keys. */
final class RedisBackend implements StoreBackend {
    /** After a timeout, calls fail at once for so long, so that a silent Redis does not hold up every request. */
    private static final Duration FAIL_FAST_TIME = Duration.ofSeconds(1);

    /** The sum is read back as text, because Lua's numbers lose the low digits of large integers. */
    private static final String INCREMENT = """
            if ARGV[2] ~= '0' then redis.call('SET', KEYS[1], '0', 'NX', 'PX', ARGV[2]) end
            redis.call('INCRBY', KEYS[1], ARGV[1])
            return {redis.call('GET', KEYS[1]), redis.call('PTTL', KEYS[1])}""";

    /** The entry holds its end in microseconds by Redis's clock, as its time to live is too coarse for high rates. */
    private static final String PROLONG = """
            local time = redis.call('TIME')
            local now = time[1] * 1000000 + time[2]
            local left = math.max(0, (tonumber(redis.call('GET', KEYS[1])) or 0) - now)
            local longer = left + ARGV[1]
            if longer > tonumber(ARGV[2]) then return {0, left} end
            redis.call('SET', KEYS[1], string.format('%.0f', now + longer), 'PX', string.format('%.0f', longer / 1000 + 1))
            return {1, longer}""";

    /** The expiry removes the watch of a server that died. */
    private static final String WATCH = """
            redis.call('SADD', KEYS[1], ARGV[1])
            redis.call('EXPIRE', KEYS[1], 3600)""";

    private static final String FILL = """
            if redis.call('SISMEMBER', KEYS[1], ARGV[1]) == 0 then return 0 end
            if ARGV[3] == '0' then redis.call('SET', KEYS[2], ARGV[2], 'NX')
            else redis.call('SET', KEYS[2], ARGV[2], 'NX', 'PX', ARGV[3]) end
            return 1""";

    private static final String RELEASE = """
            if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
            redis.call('SREM', KEYS[2], ARGV[1])""";

    private final RedisOptions options;
    private final String values;
    private final String leases;
    private final String watchers;
    private final ErrorLog log;
    private final PerLoop<RedisConnection> connections;
    private final AtomicBoolean down = new AtomicBoolean();
    private volatile long failFastUntil = System.nanoTime();

    RedisBackend(RedisSockets sockets, RedisOptions options, String prefix, ErrorLog log) {
        this.options = options;
        this.values = prefix + "value:";
        this.leases = prefix + "lease:";
        this.watchers = prefix + "watch:";
        this.log = log;
        this.connections = new PerLoop<>(loop -> new RedisConnection(sockets, loop, options));
    }

    @Override
    public CompletableFuture<Optional<String>> get(StoreCaller caller, String key) {
        return call(
                caller,
                reply -> reply instanceof RedisReply.Text(String value) ? Optional.of(value) : Optional.empty(),
                List.of("GET", values + key));
    }

    @Override
    public CompletableFuture<?> set(StoreCaller caller, String key, String value, @Nullable Duration ttl) {
        return write(caller, key, RedisBackend::isOk, setCommand(ttl, values + key, value));
    }

    @Override
    public CompletableFuture<Boolean> add(StoreCaller caller, String key, String value, @Nullable Duration ttl) {
        return call(caller, RedisBackend::isOk, setCommand(ttl, values + key, value, "NX"));
    }

    @Override
    public CompletableFuture<Boolean> delete(StoreCaller caller, String key) {
        return write(caller, key, RedisBackend::isOne, List.of("DEL", values + key));
    }

    @Override
    public CompletableFuture<Optional<Count>> increment(
            StoreCaller caller, String key, long by, @Nullable Duration ttl) {
        List<String> command = List.of("EVAL", INCREMENT, "1", values + key, Long.toString(by), scriptTtl(ttl));
        return run(caller, this::count, List.of(command));
    }

    @Override
    public CompletableFuture<Prolongation> prolong(StoreCaller caller, String key, Duration by, Duration max) {
        return call(
                caller,
                this::prolongation,
                List.of("EVAL", PROLONG, "1", values + key, microseconds(by), microseconds(max)));
    }

    @Override
    public CompletableFuture<Optional<Duration>> timeLeft(StoreCaller caller, String key) {
        return call(caller, reply -> Optional.ofNullable(timeLeftIn(reply)), List.of("PTTL", values + key));
    }

    @Override
    public CompletableFuture<Boolean> lease(StoreCaller caller, String key, String holder, Duration ttl) {
        return call(caller, RedisBackend::isOk, setCommand(ttl, leases + key, holder, "NX"));
    }

    @Override
    public CompletableFuture<?> watch(StoreCaller caller, String key, String holder) {
        return call(caller, reply -> reply, List.of("EVAL", WATCH, "1", watchers + key, holder));
    }

    @Override
    public CompletableFuture<Boolean> fill(
            StoreCaller caller, String key, String holder, String value, @Nullable Duration ttl) {
        return call(
                caller,
                RedisBackend::isOne,
                List.of("EVAL", FILL, "2", watchers + key, values + key, holder, value, scriptTtl(ttl)));
    }

    @Override
    public void release(StoreCaller caller, String key, String holder) {
        RedisCommand release = RedisCommand.of("EVAL", RELEASE, "2", leases + key, watchers + key, holder);
        caller.post(loop -> connections.get(loop).send(release));
    }

    private static boolean isOk(RedisReply reply) {
        return reply instanceof RedisReply.Text;
    }

    private static boolean isOne(RedisReply reply) {
        return reply.equals(new RedisReply.Int(1));
    }

    private Optional<Count> count(RedisReply reply) {
        if (reply instanceof RedisReply.ErrorReply(String why)
                && (why.contains("not an integer") || why.contains("overflow"))) {
            return Optional.empty();
        }
        if (accepted(reply) instanceof RedisReply.Array(List<RedisReply> pair)
                && pair.size() == 2
                && pair.getFirst() instanceof RedisReply.Text(String sum)) {
            try {
                return Optional.of(new Count(Long.parseLong(sum), timeLeftIn(pair.getLast())));
            } catch (NumberFormatException _) {
                // As any other wrong answer.
            }
        }
        throw StoreFailure.unavailable(options + ": its answer to an increment is not a number");
    }

    private static @Nullable Duration timeLeftIn(RedisReply pttl) {
        return pttl instanceof RedisReply.Int(long left) && left >= 0 ? Duration.ofMillis(left) : null;
    }

    private Prolongation prolongation(RedisReply reply) {
        if (reply instanceof RedisReply.Array(List<RedisReply> pair)
                && pair.size() == 2
                && pair.getLast() instanceof RedisReply.Int(long left)) {
            return new Prolongation(isOne(pair.getFirst()), Duration.of(left, ChronoUnit.MICROS));
        }
        throw StoreFailure.unavailable(options + ": its answer to a script is not a pair of numbers");
    }

    private static String microseconds(Duration duration) {
        return Long.toString(Math.max(1, duration.toNanos() / 1000));
    }

    private static String scriptTtl(@Nullable Duration ttl) {
        return ttl == null ? "0" : milliseconds(ttl);
    }

    private static List<String> setCommand(@Nullable Duration ttl, String... arguments) {
        List<String> command = new ArrayList<>(List.of(arguments));
        command.addFirst("SET");
        if (ttl != null) command.addAll(List.of("PX", milliseconds(ttl)));
        return command;
    }

    private static String milliseconds(Duration duration) {
        return Long.toString(Math.max(1, duration.toMillis()));
    }

    private <T> CompletableFuture<T> call(StoreCaller caller, Function<RedisReply, T> decode, List<String> command) {
        return run(caller, decode.compose(this::accepted), List.of(command));
    }

    /** As {@link #call}, and first invalidates the fetches of the key that are under way. */
    private <T> CompletableFuture<T> write(
            StoreCaller caller, String key, Function<RedisReply, T> decode, List<String> command) {
        List<String> invalidate = List.of("DEL", watchers + key, leases + key);
        return run(caller, decode.compose(this::accepted), List.of(invalidate, command));
    }

    /** The result is made from the reply to the last command. */
    private <T> CompletableFuture<T> run(
            StoreCaller caller, Function<RedisReply, T> decode, List<List<String>> commands) {
        if (failFastUntil - System.nanoTime() > 0) {
            return CompletableFuture.failedFuture(StoreFailure.unavailable(options + ": it has just timed out"));
        }
        CompletableFuture<T> result = new CompletableFuture<>();
        caller.post(loop -> sendToPrimary(connections.get(loop), commands).whenComplete((reply, failure) -> {
            try {
                if (failure != null) throw outage(failure);
                result.complete(decode.apply(reply));
            } catch (RuntimeException e) {
                result.completeExceptionally(e);
            }
        }));
        return result;
    }

    /** A replica has changed nothing, so its refusal is safe to retry. The connection then dials again. */
    private static CompletableFuture<RedisReply> sendToPrimary(
            RedisConnection connection, List<List<String>> commands) {
        return send(connection, commands)
                .thenCompose(reply -> reply instanceof RedisReply.ErrorReply error && error.isFromReplica()
                        ? send(connection, commands)
                        : CompletableFuture.completedFuture(reply));
    }

    private static CompletableFuture<RedisReply> send(RedisConnection connection, List<List<String>> commands) {
        List<RedisCommand> pipeline = commands.stream().map(RedisCommand::new).toList();
        pipeline.forEach(connection::send);
        return pipeline.getLast().reply();
    }

    private RedisReply accepted(RedisReply reply) {
        if (reply instanceof RedisReply.ErrorReply(String why)) {
            if (why.contains("WRONGTYPE")) throw StoreFailure.unreadable("the entry is not a Redis string");
            // A full or read-only Redis refuses only some commands, so the log would flap if this counted as an outage.
            throw StoreFailure.unavailable(options + ": " + why);
        }
        if (down.get() && down.getAndSet(false)) log.log("H2O::Store is available again");
        return reply;
    }

    private StoreFailure outage(Throwable failure) {
        Throwable cause = failure.getCause() == null ? failure : failure.getCause();
        if (cause instanceof RedisFailure redis && redis.isTimeout()) {
            failFastUntil = System.nanoTime() + FAIL_FAST_TIME.toNanos();
        }
        String reason = String.valueOf(cause.getMessage());
        if (!down.getAndSet(true)) log.log("H2O::Store is unavailable: " + reason);
        return StoreFailure.unavailable(reason);
    }
}
