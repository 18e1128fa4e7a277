package d2o.store;

/** Becomes a Ruby exception on its way to the script. */
@SuppressWarnings("serial")
public final class StoreFailure extends RuntimeException {
    public final String rubyClass;

    private StoreFailure(String rubyClass, String message) {
        super(message, null, false, false);
        this.rubyClass = "H2O::Store::" + rubyClass;
    }

    public static StoreFailure unavailable(String reason) {
        return new StoreFailure("Unavailable", reason);
    }

    public static StoreFailure full(String reason) {
        return new StoreFailure("Full", reason);
    }

    public static StoreFailure fetchFailed(String reason) {
        return new StoreFailure("FetchFailed", "the block has failed twice for other callers: " + reason);
    }

    public static StoreFailure unreadable(String reason) {
        return new StoreFailure("FormatError", reason);
    }
}
