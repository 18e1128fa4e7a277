package d2o.protocol.http1;

import d2o.codec.ParsedFields;
import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.protocol.wire.RequestRules;
import d2o.protocol.wire.UploadRate;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.LastHttpContent;
import org.jspecify.annotations.Nullable;

/** Moves a request's body from the connection into a pipe, no faster than it is read. */
final class Http1RequestBody implements Pipe.Source {
    /** After an error, a body up to this size is still read and dropped, which is cheaper than a new connection. */
    private static final int MAX_DISCARDED_BYTES = 64 * 1024;

    private final Http1Session session;
    private final Http1Transport transport;
    private final Pipe pipe;
    private final long limit;
    private final UploadRate rate = new UploadRate();
    private long received;

    Http1RequestBody(Http1Session session, Http1Transport transport, long length) {
        this.session = session;
        this.transport = transport;
        this.pipe = new Pipe(length, this);
        this.limit = session.rules().bodyLimit();
    }

    Pipe pipe() {
        return pipe;
    }

    long received() {
        return received;
    }

    boolean isAwaited() {
        return !pipe.isEnded() && (pipe.hasDemand() || pipe.isClosed());
    }

    /** While both sides stream, the client may well have little to say. */
    boolean isTooSlow(Exchange exchange) {
        boolean duplex = pipe.length() == Body.UNKNOWN_LENGTH
                && !pipe.isClosed()
                && exchange.outcome().response() != null;
        return rate.isTooSlow(exchange, received, isAwaited() && !duplex, System.nanoTime());
    }

    boolean isWorthDiscarding() {
        return pipe.length() >= 0 && pipe.length() - received <= MAX_DISCARDED_BYTES;
    }

    /**
     * Once the pipe has run dry or no more can come, fills it with all that has arrived. Says whether there was anything.
     *
     * @throws Failure if the body is malformed or too large
     */
    boolean feed(RequestReader reader) {
        return (pipe.queuedBytes() == 0 || session.isHalfClosed()) && feedAll(reader);
    }

    /** The client has gone. A body that arrived whole stays readable, for a handler that goes on. */
    void keepWhatArrived(RequestReader reader) {
        if (pipe.hasDemand()) return; // Then nothing is left over.
        try {
            feedAll(reader);
        } catch (Failure malformed) {
            pipe.fail(malformed);
        }
    }

    private boolean feedAll(RequestReader reader) {
        boolean fed = false;
        while (!pipe.isEnded() && reader.next() instanceof HttpContent piece) {
            fed = true;
            received += piece.content().readableBytes();
            if (piece.decoderResult().isFailure() || received > limit) {
                piece.release();
                throw received > limit ? RequestRules.tooLarge() : RequestRules.malformed("malformed chunk");
            }
            pipe.write(piece.content());
            if (piece instanceof LastHttpContent last) end(ParsedFields.trailersOf(last));
        }
        return fed;
    }

    @Override
    public void demand() {
        transport.sendContinue();
        session.advance();
    }

    @Override
    public void closed(@Nullable Throwable cause) {
        if (!pipe.isEnded()) session.advanceSoon();
    }

    private void end(@Nullable Headers trailers) {
        if (trailers != null) trailers.removeIf(name -> !FieldNames.isAllowedTrailer(name));
        transport.onBodyEnd();
        pipe.end(trailers);
    }
}
