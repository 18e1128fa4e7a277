package d2o.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.http.Octets;
import io.netty.handler.codec.redis.ArrayRedisMessage;
import io.netty.handler.codec.redis.ErrorRedisMessage;
import io.netty.handler.codec.redis.FullBulkStringRedisMessage;
import io.netty.handler.codec.redis.IntegerRedisMessage;
import io.netty.handler.codec.redis.RedisCodecException;
import io.netty.handler.codec.redis.RedisMessage;
import io.netty.handler.codec.redis.SimpleStringRedisMessage;
import java.util.List;

/** What Redis said, as plain data that a Fiber may hold. */
public sealed interface RedisReply {
    record Text(String octets) implements RedisReply {}

    record Int(long value) implements RedisReply {}

    record Array(List<RedisReply> items) implements RedisReply {}

    record Nil() implements RedisReply {}

    /** An error reply. */
    record ErrorReply(String message) implements RedisReply {}

    /** Borrows {@code message}. */
    static RedisReply of(RedisMessage message) {
        return switch (message) {
            case SimpleStringRedisMessage status -> new Text(Octets.of(status.content()));
            case ErrorRedisMessage error -> new ErrorReply(error.content());
            case IntegerRedisMessage number -> new Int(number.value());
            case FullBulkStringRedisMessage bulk ->
                bulk.isNull() ? new Nil() : new Text(bulk.content().toString(ISO_8859_1));
            case ArrayRedisMessage array ->
                array.isNull()
                        ? new Nil()
                        : new Array(
                                array.children().stream().map(RedisReply::of).toList());
            default -> throw new RedisCodecException("unexpected " + message);
        };
    }
}
