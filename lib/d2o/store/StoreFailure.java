package d2o.store;

/** Why the store could not do what it was asked. */
@SuppressWarnings("serial")
public final class StoreFailure extends RuntimeException {
    public enum Kind {
        UNAVAILABLE,
        FULL,
        FETCH_FAILED,
        RECURSIVE_FETCH,
        UNREADABLE
    }

    public final Kind kind;

    StoreFailure(Kind kind, String message) {
        super(message, null, false, false);
        this.kind = kind;
    }

    public static StoreFailure unavailable(String reason) {
        return new StoreFailure(Kind.UNAVAILABLE, reason);
    }

    public static StoreFailure unreadable(String reason) {
        return new StoreFailure(Kind.UNREADABLE, reason);
    }
}
