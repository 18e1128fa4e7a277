package d2o.redis;

import d2o.redis.RedisReply.Array;
import d2o.redis.RedisReply.Int;
import d2o.redis.RedisReply.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Who listens to what on one socket. Confined to its loop. */
public final class Subscriptions {
    /** A channel, or a pattern of channels. */
    public record Topic(boolean pattern, String name) {
        RedisCommand subscribe() {
            return RedisCommand.of(pattern ? "PSUBSCRIBE" : "SUBSCRIBE", name);
        }

        RedisCommand unsubscribe() {
            return RedisCommand.of(pattern ? "PUNSUBSCRIBE" : "UNSUBSCRIBE", name);
        }
    }

    private final Map<Topic, List<SubscriberQueue>> queues = new HashMap<>();

    /** Only while Redis counts a subscription can an Array be a message, and not the reply to a command. */
    private boolean subscribed;

    boolean isEmpty() {
        return queues.isEmpty();
    }

    List<Topic> topics(boolean patterns) {
        return queues.keySet().stream()
                .filter(topic -> topic.pattern() == patterns)
                .toList();
    }

    void add(Topic topic, SubscriberQueue queue) {
        queues.computeIfAbsent(topic, _ -> new ArrayList<>()).add(queue);
    }

    void remove(Topic topic) {
        List<SubscriberQueue> removed = queues.remove(topic);
        if (removed != null) removed.forEach(SubscriberQueue::topicEnded);
    }

    /** Returns whether the topic has lost its last listener. */
    boolean remove(Topic topic, SubscriberQueue queue) {
        List<SubscriberQueue> listening = queues.get(topic);
        return listening != null && listening.remove(queue) && listening.isEmpty() && queues.remove(topic) != null;
    }

    void track(RedisCommand command, RedisReply reply) {
        if (reply instanceof Array(List<RedisReply> items)
                && command.name().endsWith("subscribe")
                && items.size() == 3
                && items.getLast() instanceof Int(long count)) {
            subscribed = count > 0;
        }
    }

    /** Returns whether it was a published message. */
    boolean deliver(RedisReply reply) {
        if (!subscribed || !(reply instanceof Array(List<RedisReply> items))) return false;
        boolean pattern = items.size() == 4 && items.getFirst().equals(new Text("pmessage"));
        boolean plain = items.size() == 3 && items.getFirst().equals(new Text("message"));
        if ((pattern || plain)
                && items.get(1) instanceof Text(String name)
                && items.get(items.size() - 2) instanceof Text(String channel)
                && items.getLast() instanceof Text(String content)) {
            SubscriberQueue.Message message = new SubscriberQueue.Message(channel, content);
            List.copyOf(queues.getOrDefault(new Topic(pattern, name), List.of()))
                    .forEach(queue -> queue.put(message));
            return true;
        }
        return false;
    }

    void fail(RedisFailure failure) {
        List<SubscriberQueue> all =
                queues.values().stream().flatMap(List::stream).toList();
        queues.clear();
        all.forEach(queue -> queue.fail(failure));
    }
}
