package d2o.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.Unpooled;
import io.netty.handler.codec.redis.ArrayRedisMessage;
import io.netty.handler.codec.redis.FullBulkStringRedisMessage;
import io.netty.handler.codec.redis.RedisMessage;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;

/**
 * One command and its outcome. Any thread may make one.
 *
 * @param arguments octets, of which the first is the name
 * @param reply fails with a {@link RedisFailure}
 */
public record RedisCommand(List<String> arguments, CompletableFuture<RedisReply> reply) {
    private static final int OVERHEAD_BYTES = 256;

    public RedisCommand(List<String> arguments) {
        this(arguments, new CompletableFuture<>());
    }

    public static RedisCommand of(String... arguments) {
        return new RedisCommand(List.of(arguments));
    }

    /** Whether it asks Redis to wait, as BLPOP does. */
    public boolean blocks() {
        return BlockingCommands.waitOf(this).isPositive();
    }

    String name() {
        return arguments.getFirst().toLowerCase(Locale.ROOT);
    }

    /** About how much memory it takes while it waits. */
    long estimatedBytes() {
        return OVERHEAD_BYTES + arguments.stream().mapToLong(String::length).sum();
    }

    RedisMessage toMessage() {
        return new ArrayRedisMessage(arguments.stream()
                .<RedisMessage>map(
                        word -> new FullBulkStringRedisMessage(Unpooled.wrappedBuffer(word.getBytes(ISO_8859_1))))
                .toList());
    }
}
