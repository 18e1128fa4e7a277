package d2o.core;

import d2o.http.Response;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What has become of an exchange so far, as logs and the status page report it. */
public final class Outcome {
    private static final int MAX_ERRORS_KEPT = 16;

    private @Nullable Response firstResponse;
    private @Nullable Response response;
    private @Nullable List<String> errors;
    private @Nullable Throwable endCause;
    private @Nullable Exchange delegate;
    private long bytesSent;

    Outcome() {}

    /** The status and headers that went to the client; null until then. */
    public @Nullable Response response() {
        return response;
    }

    /** The status and headers as first produced, before any internal redirect. */
    public @Nullable Response firstResponse() {
        return firstResponse;
    }

    public long bytesSent() {
        return bytesSent;
    }

    public List<String> errors() {
        return errors == null ? List.of() : errors;
    }

    /** Why the exchange ended before its response was written; null if it did not. */
    public @Nullable Throwable endCause() {
        return endCause;
    }

    /** For transports. */
    public void countSent(long bodyBytes) {
        bytesSent += bodyBytes;
    }

    /** A handler has passed the request on as {@code subrequest}. Logs take from it what this exchange lacks. */
    public void delegatedTo(Exchange subrequest) {
        delegate = subrequest;
    }

    public @Nullable Exchange delegate() {
        return delegate;
    }

    void produced(Response produced) {
        if (firstResponse == null) firstResponse = produced;
    }

    void sent(Response sent) {
        response = sent;
    }

    void addError(String message) {
        if (errors == null) errors = new ArrayList<>(1);
        if (errors.size() < MAX_ERRORS_KEPT) errors.add(message);
    }

    void ended(@Nullable Throwable cause) {
        endCause = cause;
    }
}
