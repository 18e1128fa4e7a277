package d2o.dial;

import java.io.FileNotFoundException;

/** Describes why a connection failed. */
public final class ConnectionErrors {
    private ConnectionErrors() {}

    /** The innermost cause, which is the one that says most. */
    public static String describe(Throwable failure) {
        if (failure instanceof FileNotFoundException) return "no such socket";
        Throwable inner = failure.getCause();
        if (inner != null && inner.getMessage() != null) return describe(inner);
        String message = failure.getMessage();
        if (message == null) return failure.getClass().getSimpleName();
        return message.length() > 200 ? message.substring(0, 200) + "..." : message;
    }
}
