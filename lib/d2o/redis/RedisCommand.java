package d2o.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;

/** One command and its outcome. Any thread may make one. */
public final class RedisCommand {
    private static final int OVERHEAD_BYTES = 256;

    /** The most that stands around an argument: its type, ten digits and two line ends. */
    private static final int FRAMING_BYTES = 15;

    private static final int CRLF = '\r' << 8 | '\n';

    private final List<String> arguments;
    private final String name;
    private final Duration ownWait;
    private final long argumentBytes;
    private final CompletableFuture<RedisReply> reply;

    /** @param arguments octets, of which the first is the name */
    public RedisCommand(List<String> arguments) {
        this(arguments, new CompletableFuture<>());
    }

    RedisCommand(List<String> arguments, CompletableFuture<RedisReply> reply) {
        this.arguments = arguments;
        this.reply = reply;
        this.name = arguments.getFirst().toLowerCase(Locale.ROOT);
        this.ownWait = BlockingCommands.waitOf(name, arguments);
        long bytes = 0;
        for (String argument : arguments) bytes += argument.length();
        this.argumentBytes = bytes;
    }

    public static RedisCommand of(String... arguments) {
        return new RedisCommand(List.of(arguments));
    }

    /** Fails with a {@link RedisFailure}. */
    public CompletableFuture<RedisReply> reply() {
        return reply;
    }

    /** Whether it asks Redis to wait, as BLPOP does. */
    public boolean blocks() {
        return ownWait.isPositive();
    }

    /** For how long it asks Redis to wait. */
    Duration ownWait() {
        return ownWait;
    }

    List<String> arguments() {
        return arguments;
    }

    String name() {
        return name;
    }

    /** About how much memory it takes while it waits. */
    long estimatedBytes() {
        return OVERHEAD_BYTES + argumentBytes;
    }

    /** As RESP, in one buffer. Netty's encoder would make three for each argument, and write each by itself. */
    ByteBuf encode(ByteBufAllocator allocator) {
        ByteBuf out = allocator.ioBuffer(Math.toIntExact(argumentBytes + FRAMING_BYTES * (arguments.size() + 1L)));
        writeCount(out, '*', arguments.size());
        for (String argument : arguments) {
            writeCount(out, '$', argument.length());
            out.writeBytes(argument.getBytes(ISO_8859_1)).writeShort(CRLF);
        }
        return out;
    }

    private static void writeCount(ByteBuf out, char type, int count) {
        ByteBufUtil.writeAscii(out.writeByte(type), Integer.toString(count));
        out.writeShort(CRLF);
    }
}
