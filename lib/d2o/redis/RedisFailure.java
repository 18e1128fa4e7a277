package d2o.redis;

/** Why a command got no reply. */
@SuppressWarnings("serial")
public final class RedisFailure extends RuntimeException {
    public enum Kind {
        CONNECTION,
        CONNECT_TIMEOUT,
        COMMAND_TIMEOUT,
        PROTOCOL
    }

    public final Kind kind;

    RedisFailure(Kind kind, RedisOptions redis, String reason) {
        super(redis + ": " + reason, null, false, false);
        this.kind = kind;
    }

    public boolean isTimeout() {
        return kind == Kind.CONNECT_TIMEOUT || kind == Kind.COMMAND_TIMEOUT;
    }
}
