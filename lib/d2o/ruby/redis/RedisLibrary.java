package d2o.ruby.redis;

import static d2o.ruby.redis.RedisArguments.octets;
import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.toInt;

import d2o.loop.Loop;
import d2o.redis.RedisCommand;
import d2o.redis.RedisConnection;
import d2o.redis.RedisFailure;
import d2o.redis.RedisOptions;
import d2o.redis.RedisReply;
import d2o.redis.RedisSockets;
import d2o.redis.SubscriberQueue;
import d2o.redis.Subscriptions.Topic;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.MemoryAccount;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.PerRuntime;
import d2o.ruby.interop.RubyStrings;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jruby.Ruby;
import org.jruby.RubyClass;
import org.jruby.RubyModule;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Create;
import org.jruby.runtime.Block;
import org.jruby.runtime.ObjectAllocator;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** The Java half of {@code ruby/d2o/redis.rb}, which loads it. Each method posts its work to the connection's loop. */
public final class RedisLibrary {
    private static final PerRuntime<RedisSockets> SOCKETS = new PerRuntime<>(RedisSockets.class);

    private RedisLibrary() {}

    /** Defines nothing yet, as most scripts never use Redis. */
    public static void offer(Ruby runtime, RedisSockets sockets) {
        SOCKETS.set(runtime, sockets);
    }

    public static void load(Ruby runtime) {
        ThreadContext context = runtime.getCurrentContext();
        RubyModule namespace = runtime.getClassFromPath("H2O::Native").defineModuleUnder(context, "Redis");
        for (Class<?> type : List.of(Connection.class, Pending.class, Stream.class)) {
            namespace
                    .defineClassUnder(
                            context,
                            type.getSimpleName(),
                            runtime.getObject(),
                            ObjectAllocator.NOT_ALLOCATABLE_ALLOCATOR)
                    .defineMethods(context, type);
        }
    }

    private static RedisSockets sockets(ThreadContext context) {
        return SOCKETS.get(context);
    }

    private static <T> T await(ThreadContext context, CompletableFuture<T> future, String what) {
        try {
            return Waits.awaitForClient(context, future, what);
        } catch (RedisFailure e) {
            String type =
                    switch (e.kind) {
                        case CONNECTION -> "ConnectionError";
                        case CONNECT_TIMEOUT -> "ConnectTimeoutError";
                        case COMMAND_TIMEOUT -> "CommandTimeoutError";
                        case PROTOCOL -> "ProtocolError";
                    };
            throw RubyErrors.of(context, "H2O::Redis::" + type, String.valueOf(e.getMessage()));
        }
    }

    @SuppressWarnings("serial")
    public static final class Connection extends RubyObject {
        private final RubyClass pendingClass;
        private final RubyClass streamClass;
        private final Loop loop;
        private final RedisConnection connection;
        private final String name;

        private Connection(ThreadContext context, RubyClass type, RedisOptions options) {
            super(context.runtime, type);
            pendingClass = (RubyClass) context.runtime.getClassFromPath("H2O::Native::Redis::Pending");
            streamClass = (RubyClass) context.runtime.getClassFromPath("H2O::Native::Redis::Stream");
            loop = Waits.loop(context);
            connection = new RedisConnection(sockets(context), loop, options);
            name = options.toString();
        }

        /** {@code to(authority, credentials, db, connect_timeout, command_timeout, tls_files)} */
        @JRubyMethod(meta = true, required = 6)
        public static IRubyObject to(ThreadContext context, IRubyObject type, IRubyObject[] args) {
            return new Connection(context, (RubyClass) type, RedisArguments.options(context, sockets(context), args));
        }

        /** Returns {@code [ssl, host, port, username, password, db]}. */
        @JRubyMethod(name = "parse_url", meta = true)
        public static IRubyObject parseUrl(ThreadContext context, IRubyObject type, IRubyObject url) {
            return RedisArguments.parseUrl(context, url);
        }

        @JRubyMethod
        public IRubyObject submit(ThreadContext context, IRubyObject arguments) {
            RedisCommand command = new RedisCommand(octets(arguments));
            Pending pending = new Pending(pendingClass, command.reply(), name);
            pending.countUntilRead(context);
            Waits.post(context, loop, () -> connection.send(command));
            if (command.blocks()) {
                pending.onInterrupt = waiter -> Waits.post(waiter, loop, () -> connection.abandon(command));
            }
            return pending;
        }

        /** Returns the pending confirmation, and the stream. */
        @JRubyMethod
        public IRubyObject subscribe(ThreadContext context, IRubyObject patterns, IRubyObject names) {
            List<Topic> topics = octets(names).stream()
                    .distinct()
                    .map(each -> new Topic(patterns.isTrue(), each))
                    .toList();
            SubscriberQueue queue = connection.newSubscriberQueue(topics, new UnreadReply(context)::queued);
            CompletableFuture<RedisReply> outcome = new CompletableFuture<>();
            Waits.post(context, loop, () -> connection.subscribe(topics, queue, outcome));
            return Create.newArray(
                    context, new Pending(pendingClass, outcome, name), new Stream(streamClass, loop, queue, name));
        }

        @JRubyMethod
        public IRubyObject unsubscribe(ThreadContext context, IRubyObject patterns, IRubyObject names) {
            List<String> topics = octets(names);
            Waits.post(context, loop, () -> connection.unsubscribe(patterns.isTrue(), topics));
            return new Pending(pendingClass, CompletableFuture.completedFuture(new RedisReply.Text("OK")), name);
        }

        @JRubyMethod(name = "use_db")
        public IRubyObject useDb(ThreadContext context, IRubyObject db) {
            int number = toInt(context, db);
            Waits.post(context, loop, () -> connection.useDb(number));
            return context.nil;
        }

        @JRubyMethod
        public IRubyObject connect(ThreadContext context) {
            Waits.post(context, loop, connection::connect);
            return context.nil;
        }

        @JRubyMethod
        public IRubyObject disconnect(ThreadContext context) {
            Waits.post(context, loop, connection::disconnect);
            return context.nil;
        }

        /** Only the loop knows, but to a script this is no wait. */
        @JRubyMethod(name = "connected?")
        public IRubyObject isConnected(ThreadContext context) {
            CompletableFuture<Boolean> answer = new CompletableFuture<>();
            Waits.post(context, loop, () -> answer.complete(connection.isConnected()));
            return asBoolean(context, Waits.atomically(context, () -> Waits.await(context, answer, name)));
        }
    }

    @SuppressWarnings("serial")
    public static final class Pending extends RubyObject {
        private final CompletableFuture<RedisReply> reply;
        private final String redis;
        private Consumer<ThreadContext> onInterrupt = _ -> {};
        private @Nullable UnreadReply unread;

        private Pending(RubyClass type, CompletableFuture<RedisReply> reply, String redis) {
            super(type.getRuntime(), type);
            this.reply = reply;
            this.redis = redis;
        }

        @SuppressWarnings("FutureReturnValueIgnored") // A failure is raised by value.
        private void countUntilRead(ThreadContext context) {
            UnreadReply counted = new UnreadReply(context);
            unread = counted;
            reply.thenAccept(arrived -> counted.arrived(arrived.size()));
        }

        /** Waits for the reply. The block turns the text of each error in it into a value. */
        @JRubyMethod
        public IRubyObject value(ThreadContext context, Block onError) {
            try {
                RedisReply arrived = await(context, reply, redis);
                MemoryAccount.noteValue(context, arrived.size(), "a reply from Redis");
                return toRuby(context, arrived, onError);
            } finally {
                if (unread != null) unread.release(context);
                if (!reply.isDone()) onInterrupt.accept(context);
            }
        }

        private static IRubyObject toRuby(ThreadContext context, RedisReply reply, Block onError) {
            return switch (reply) {
                case RedisReply.Text(String octets) -> RubyStrings.text(context.runtime, octets);
                case RedisReply.Int(long value) -> asFixnum(context, value);
                case RedisReply.Nil() -> context.nil;
                case RedisReply.ErrorReply(String message) ->
                    onError.yield(context, Create.newString(context, message));
                case RedisReply.Array(List<RedisReply> items) ->
                    Create.newArray(
                            context,
                            items.stream()
                                    .map(item -> toRuby(context, item, onError))
                                    .toList());
            };
        }
    }

    @SuppressWarnings("serial")
    public static final class Stream extends RubyObject {
        private final Loop loop;
        private final SubscriberQueue queue;
        private final String redis;

        private Stream(RubyClass type, Loop loop, SubscriberQueue queue, String redis) {
            super(type.getRuntime(), type);
            this.loop = loop;
            this.queue = queue;
            this.redis = redis;
        }

        /** Waits for {@code [channel, message]}, and returns or yields it. Nil once unsubscribed. */
        @JRubyMethod
        public IRubyObject shift(ThreadContext context, Block block) {
            SubscriberQueue.Message message = next(context).orElse(null);
            if (message == null) return context.nil;
            MemoryAccount.noteValue(context, message.content().length(), "a message from Redis");
            IRubyObject[] pair = {
                RubyStrings.text(context.runtime, message.channel()),
                RubyStrings.text(context.runtime, message.content())
            };
            return block.isGiven() ? block.yieldValues(context, pair) : Create.newArray(context, pair);
        }

        private Optional<SubscriberQueue.Message> next(ThreadContext context) {
            CompletableFuture<Optional<SubscriberQueue.Message>> reader = new CompletableFuture<>();
            Waits.post(context, loop, () -> queue.read(reader));
            try {
                return await(context, reader, "a message from " + redis);
            } catch (RuntimeException e) {
                Waits.post(context, loop, () -> queue.withdraw(reader));
                throw e;
            }
        }
    }
}
