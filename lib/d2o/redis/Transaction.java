package d2o.redis;

/**
 * Follows WATCH and MULTI, which end with their socket. The rest of such a transaction must not run on the next socket,
 * where it would be neither guarded nor atomic.
 */
final class Transaction {
    private boolean watching;
    private boolean queueing;

    void track(RedisCommand command) {
        switch (command.name()) {
            case "watch" -> watching = true;
            case "unwatch" -> watching &= queueing;
            case "multi" -> queueing = true;
            case "exec", "discard" -> {
                watching = false;
                queueing = false;
            }
            default -> {}
        }
    }

    boolean isOpen() {
        return watching || queueing;
    }

    /** Whether the command belongs to this transaction, whose socket is gone. */
    boolean includes(RedisCommand command) {
        if (!queueing && command.name().equals("watch")) {
            watching = false; // The script starts over.
            return false;
        }
        boolean included = queueing || (watching && command.name().equals("multi"));
        if (included || command.name().equals("unwatch")) track(command);
        return included;
    }
}
