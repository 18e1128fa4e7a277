package d2o.core;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import org.jspecify.annotations.Nullable;

/**
 * Carries one exchange: the only interface that a protocol implements. Called on the exchange's loop. It calls {@link
 * Exchange#end} when the response is written, or as soon as it cannot be.
 */
public interface Transport {
    Connection connection();

    /** Sends a 1xx response, if this protocol can. */
    void inform(int status, Headers headers);

    /**
     * Takes ownership of {@code response}, and sends it with its body's trailers. Its headers are final, {@code
     * content-length} included, and the transport adds only its own framing. If the body breaks off, the client must be
     * able to tell. The body of a 101 is the outgoing half of the upgraded stream.
     */
    void send(Response response);

    /**
     * Promises {@code request} to the client and serves it as an exchange of its own.
     *
     * @param critical whether it goes ahead of this exchange's response
     * @return false if this client takes no pushes at all
     */
    default boolean push(Request request, boolean critical) {
        return false;
    }

    /**
     * The incoming half of an upgraded stream: what the client sends once it has its 101. The caller owns it. Null
     * unless the request asked for an upgrade that this protocol can give.
     */
    default @Nullable Body takeUpgradedStream() {
        return null;
    }

    /** Whether this protocol can give its whole connection to a handler. */
    default boolean canHijack() {
        return false;
    }

    /**
     * Makes the next response an upgraded stream, whatever its status and whatever the request asked for, and returns
     * the incoming half. The caller owns it. Null if it is too late.
     *
     * @param sendsHead false to send only the response's body, which then starts with a head of its own
     */
    default @Nullable Body hijack(boolean sendsHead) {
        return null;
    }

    /**
     * An upgraded stream does not finish by itself. {@code closeNotice} ends it in its own protocol, when its connection
     * is told to close or it is aborted.
     */
    default void onShutdown(Runnable closeNotice) {}

    /** Ends the exchange now, in a way that the client can tell, and spares other requests where the protocol can. */
    default void abort(Failure cause) {}

    /** A fact for logs that only the protocol knows, such as {@code http2.stream-id}. */
    default @Nullable String detail(String name) {
        return null;
    }
}
