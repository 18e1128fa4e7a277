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
import java.util.regex.Pattern;

/** What Redis said, as plain data that a Fiber may hold. */
public sealed interface RedisReply {
    record Text(String octets) implements RedisReply {}

    record Int(long value) implements RedisReply {}

    record Array(List<RedisReply> items) implements RedisReply {}

    record Nil() implements RedisReply {}

    record ErrorReply(String message) implements RedisReply {
        /** Before Redis 7, the error of a script's command has a preface. */
        private static final Pattern DEMOTED = Pattern.compile("(?:^|@user_script: ?\\d+: -)(?:READONLY|MASTERDOWN) ");

        /** Whether the command was refused because this server is a replica, as the old primary is after a failover. */
        public boolean isFromReplica() {
            return DEMOTED.matcher(message).find();
        }

        /** Whether it ends a blocking command because its server has just become a replica. */
        boolean isUnblockedByFailover() {
            return message.startsWith("UNBLOCKED force unblock");
        }
    }

    /** The bytes of text in it. */
    default long size() {
        return switch (this) {
            case Text(String octets) -> octets.length();
            case Array(List<RedisReply> items) ->
                items.stream().mapToLong(RedisReply::size).sum();
            default -> 0;
        };
    }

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
