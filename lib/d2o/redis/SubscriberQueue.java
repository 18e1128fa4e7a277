package d2o.redis;

import java.util.ArrayDeque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The messages of one {@code subscribe} call that its script has yet to read. Confined to its loop. */
public final class SubscriberQueue {
    static final long MAX_BYTES = 16L << 20;
    private static final int OVERHEAD_BYTES = 128;

    public record Message(String channel, String content) {
        long estimatedBytes() {
            return (long) OVERHEAD_BYTES + channel.length() + content.length();
        }
    }

    private final Consumer<SubscriberQueue> onOverflow;
    private final LongConsumer meter;
    private final ArrayDeque<Message> messages = new ArrayDeque<>();
    private final ArrayDeque<CompletableFuture<Optional<Message>>> readers = new ArrayDeque<>();
    private int topics;
    private long bytes;
    private @Nullable RedisFailure failure;

    /** @param meter is told the size of the unread messages whenever that may have changed */
    SubscriberQueue(int topics, LongConsumer meter, Consumer<SubscriberQueue> onOverflow) {
        this.topics = topics;
        this.meter = meter;
        this.onOverflow = onOverflow;
    }

    /** Gives the reader the next message. After the last it gets nothing, or the failure that ended the stream. */
    public void read(CompletableFuture<Optional<Message>> reader) {
        readers.add(reader);
        dispatch();
    }

    /** An interrupted reader loses no message, even one that had just reached it. */
    @SuppressWarnings("CollectionUndefinedEquality") // Identity is meant.
    public void withdraw(CompletableFuture<Optional<Message>> reader) {
        if (readers.remove(reader) || reader.isCompletedExceptionally()) return;
        reader.join().ifPresent(message -> {
            messages.addFirst(message);
            bytes += message.estimatedBytes();
        });
        dispatch();
    }

    void put(Message message) {
        if (bytes > MAX_BYTES) {
            onOverflow.accept(this);
            return;
        }
        messages.add(message);
        bytes += message.estimatedBytes();
        dispatch();
    }

    void topicEnded() {
        topics--;
        dispatch();
    }

    void fail(RedisFailure cause) {
        if (failure == null) failure = cause;
        dispatch();
    }

    private void dispatch() {
        while (!readers.isEmpty() && (!messages.isEmpty() || failure != null || topics == 0)) {
            Message next = messages.poll();
            if (next != null) bytes -= next.estimatedBytes();
            if (next == null && failure != null) readers.remove().completeExceptionally(failure);
            else readers.remove().complete(Optional.ofNullable(next));
        }
        meter.accept(bytes);
    }
}
