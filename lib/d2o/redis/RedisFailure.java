package d2o.redis;

/** Why a command got no reply. */
@SuppressWarnings("serial")
public final class RedisFailure extends RuntimeException {
    public enum Kind {
        CONNECTION("ConnectionError"),
        CONNECT_TIMEOUT("ConnectTimeoutError"),
        COMMAND_TIMEOUT("CommandTimeoutError"),
        PROTOCOL("ProtocolError");

        public final String rubyClass;

        Kind(String name) {
            this.rubyClass = "H2O::Redis::" + name;
        }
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
