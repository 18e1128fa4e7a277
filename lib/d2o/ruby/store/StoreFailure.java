package d2o.ruby.store;

/** Becomes a Ruby exception on its way to the script. */
@SuppressWarnings("serial")
final class StoreFailure extends RuntimeException {
    final String rubyClass;

    private StoreFailure(String rubyClass, String message) {
        super(message, null, false, false);
        this.rubyClass = "H2O::Store::" + rubyClass;
    }

    static StoreFailure unavailable(String reason) {
        return new StoreFailure("Unavailable", reason);
    }

    static StoreFailure full(String reason) {
        return new StoreFailure("Full", reason);
    }

    static StoreFailure fetchFailed(String reason) {
        return new StoreFailure("FetchFailed", "the block has failed twice for other callers: " + reason);
    }

    static StoreFailure unreadable(String reason) {
        return new StoreFailure("FormatError", reason);
    }
}
