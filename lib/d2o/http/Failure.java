package d2o.http;

import org.jspecify.annotations.Nullable;

/**
 * Why a request cannot be answered as asked, and whose fault that is. The client sees the {@link #summary}; only the
 * log sees the message.
 */
@SuppressWarnings("serial")
public final class Failure extends RuntimeException {
    public enum Side {
        CLIENT,
        UPSTREAM,
        SERVER
    }

    private final Side side;
    private final int status;
    private final String summary;

    private Failure(Side side, int status, String summary, String detail, @Nullable Throwable cause) {
        super(detail, cause, false, false);
        this.side = side;
        this.status = status;
        this.summary = summary;
    }

    /** The client's own fault, which the error log does not hear of. */
    public static Failure client(int status, String summary) {
        return new Failure(Side.CLIENT, status, summary, summary, null);
    }

    public static Failure notFound() {
        return client(404, "not found");
    }

    /** The client closed its connection or reset its stream. */
    public static Failure clientLeft() {
        return client(499, "the client left");
    }

    /** @param detail names the backend */
    public static Failure upstream(int status, String summary, String detail) {
        return new Failure(Side.UPSTREAM, status, summary, detail, null);
    }

    public static Failure server(int status, String summary, String detail) {
        return new Failure(Side.SERVER, status, summary, detail, null);
    }

    /** A bounded resource is used up for now. */
    public static Failure overloaded(String detail) {
        return server(503, "Service Unavailable", detail);
    }

    /** The request's body is more than this server is set up to hold, which its operator should hear of. */
    public static Failure tooLarge(String detail) {
        return server(413, "request entity is too large", detail);
    }

    public static Failure internal(String detail) {
        return server(500, "Internal Server Error", detail);
    }

    /** {@code cause} itself if it is a failure; anything else is our fault. */
    public static Failure of(Throwable cause) {
        if (cause instanceof Failure failure) return failure;
        return new Failure(Side.SERVER, 500, "Internal Server Error", cause.toString(), cause);
    }

    public Side side() {
        return side;
    }

    public int status() {
        return status;
    }

    public String summary() {
        return summary;
    }

    public String detail() {
        return String.valueOf(getMessage());
    }
}
