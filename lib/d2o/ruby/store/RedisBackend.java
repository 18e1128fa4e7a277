package d2o.ruby.store;

import d2o.loop.ErrorLog;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import d2o.redis.RedisCommand;
import d2o.redis.RedisConnection;
import d2o.redis.RedisFailure;
import d2o.redis.RedisOptions;
import d2o.redis.RedisReply;
import d2o.redis.RedisSockets;
import d2o.ruby.fiber.Waits;
import d2o.store.StoreFailure;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** Entries in Redis, through one connection for each loop. docs/state.md describes the keys. */
final class RedisBackend implements StoreBackend {
    /** After a timeout, calls fail at once for so long, so that a silent Redis does not hold up every request. */
    private static final Duration REST = Duration.ofSeconds(1);

    /** The sum is read back as text, because Lua's numbers lose the low digits of large integers. */
    private static final String INCREMENT = """
            if ARGV[2] ~= '0' then redis.call('SET', KEYS[1], '0', 'NX', 'PX', ARGV[2]) end
            redis.call('INCRBY', KEYS[1], ARGV[1])
            return redis.call('GET', KEYS[1])""";

    /** The expiry clears away the watch of a server that died. */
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
    private volatile long restUntil = System.nanoTime();

    RedisBackend(RedisSockets sockets, RedisOptions options, String prefix, ErrorLog log) {
        this.options = options;
        this.values = prefix + "value:";
        this.leases = prefix + "lease:";
        this.watchers = prefix + "watch:";
        this.log = log;
        this.connections = new PerLoop<>(loop -> new RedisConnection(sockets, loop, options));
    }

    @Override
    public @Nullable String get(ThreadContext context, String key) {
        return call(context, RedisCommand.of("GET", values + key)) instanceof RedisReply.Text(String value)
                ? value
                : null;
    }

    @Override
    public void set(ThreadContext context, String key, String value, @Nullable Duration ttl) {
        outdateFetches(context, key);
        call(context, setting(ttl, values + key, value));
    }

    @Override
    public boolean add(ThreadContext context, String key, String value, @Nullable Duration ttl) {
        return call(context, setting(ttl, values + key, value, "NX")) instanceof RedisReply.Text;
    }

    @Override
    public boolean delete(ThreadContext context, String key) {
        outdateFetches(context, key);
        return call(context, RedisCommand.of("DEL", values + key)).equals(new RedisReply.Int(1));
    }

    @Override
    public OptionalLong increment(ThreadContext context, String key, long by, @Nullable Duration ttl) {
        RedisReply reply =
                ask(context, RedisCommand.of("EVAL", INCREMENT, "1", values + key, Long.toString(by), term(ttl)));
        if (reply instanceof RedisReply.ErrorReply(String why)
                && (why.contains("not an integer") || why.contains("overflow"))) {
            return OptionalLong.empty();
        }
        try {
            return OptionalLong.of(Long.parseLong(accepted(reply) instanceof RedisReply.Text(String sum) ? sum : ""));
        } catch (NumberFormatException _) {
            throw StoreFailure.unavailable(options + ": its answer to an increment is not a number");
        }
    }

    @Override
    public @Nullable Duration timeLeft(ThreadContext context, String key) {
        return call(context, RedisCommand.of("PTTL", values + key)) instanceof RedisReply.Int(long left) && left >= 0
                ? Duration.ofMillis(left)
                : null;
    }

    @Override
    public boolean lease(ThreadContext context, String key, String holder, Duration term) {
        return call(context, setting(term, leases + key, holder, "NX")) instanceof RedisReply.Text;
    }

    @Override
    public void watch(ThreadContext context, String key, String holder) {
        call(context, RedisCommand.of("EVAL", WATCH, "1", watchers + key, holder));
    }

    @Override
    public boolean fill(ThreadContext context, String key, String holder, String value, @Nullable Duration ttl) {
        RedisCommand fill = RedisCommand.of("EVAL", FILL, "2", watchers + key, values + key, holder, value, term(ttl));
        return call(context, fill).equals(new RedisReply.Int(1));
    }

    @Override
    public void release(ThreadContext context, String key, String holder) {
        send(context, RedisCommand.of("EVAL", RELEASE, "2", leases + key, watchers + key, holder));
    }

    /** Not waited for: the write that follows it on the same connection is. */
    private void outdateFetches(ThreadContext context, String key) {
        requireNoRest();
        send(context, RedisCommand.of("DEL", watchers + key, leases + key));
    }

    private void requireNoRest() {
        if (restUntil - System.nanoTime() > 0) throw StoreFailure.unavailable(options + ": it has just timed out");
    }

    /** A time to live as the scripts take it. */
    private static String term(@Nullable Duration ttl) {
        return ttl == null ? "0" : milliseconds(ttl);
    }

    private static RedisCommand setting(@Nullable Duration ttl, String... arguments) {
        List<String> all = new ArrayList<>(List.of(arguments));
        all.addFirst("SET");
        if (ttl != null) all.addAll(List.of("PX", milliseconds(ttl)));
        return new RedisCommand(all);
    }

    private static String milliseconds(Duration duration) {
        return Long.toString(Math.max(1, duration.toMillis()));
    }

    private RedisReply call(ThreadContext context, RedisCommand command) {
        return accepted(ask(context, command));
    }

    /** Goes on waiting when the client leaves: the wait is short, and an {@code ensure} may be counting on it. */
    private RedisReply ask(ThreadContext context, RedisCommand command) {
        requireNoRest();
        send(context, command);
        try {
            return Waits.await(context, command.reply(), "H2O::Store");
        } catch (RedisFailure e) {
            if (e.isTimeout()) restUntil = System.nanoTime() + REST.toNanos();
            throw outage(String.valueOf(e.getMessage()));
        }
    }

    private void send(ThreadContext context, RedisCommand command) {
        Loop loop = Waits.loop(context);
        Waits.post(context, loop, () -> connections.get(loop).send(command));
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

    private StoreFailure outage(String reason) {
        if (!down.getAndSet(true)) log.log("H2O::Store is unavailable: " + reason);
        return StoreFailure.unavailable(reason);
    }
}
