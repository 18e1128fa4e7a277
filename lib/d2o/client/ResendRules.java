package d2o.client;

import d2o.http.Request;

/** When one call may go to the same origin again, on another connection. Other origins are an upstream's business. */
final class ResendRules {
    private static final int MAX_REFUSALS = 16;

    private boolean mayBeStale;
    private boolean metStaleConnection;
    private int refusals;

    /** @param usedConnection whether the backend may have closed it as idle, before it saw this request */
    void onSending(Request request, boolean usedConnection) {
        mayBeStale = usedConnection && !metStaleConnection && request.isIdempotent();
    }

    void onHeardFromBackend() {
        mayBeStale = false;
    }

    /** Whether the request would be sent again if its connection closed now. */
    boolean mayBeStale() {
        return mayBeStale;
    }

    boolean needsFreshConnection() {
        return metStaleConnection;
    }

    /** The connection has closed before any of the response came. This is allowed once. */
    boolean allowsAfterClose() {
        metStaleConnection = true;
        return mayBeStale;
    }

    /**
     * The backend never began the request, so any method is safe.
     *
     * @param othersServed if so, the queue is moving, and the refusal does not count
     */
    boolean allowsAfterRefusal(boolean othersServed) {
        return othersServed || refusals++ < MAX_REFUSALS;
    }
}
