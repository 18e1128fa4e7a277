package d2o.protocol.http2;

import d2o.config.MimeTypes;
import d2o.core.Exchange;
import d2o.core.Route;
import d2o.http.Response;
import d2o.protocol.http2.framing.FramedConnection;
import d2o.protocol.http2.framing.Priority;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http2.Http2CodecUtil;
import org.jspecify.annotations.Nullable;

/**
 * Lets what blocks the rendering of a page go first. Such streams form a chain at the top of the priority tree, in the
 * order of their arrival, and a stream sends only when those above it have nothing to send.
 */
final class RenderBlockingOrder {
    private final FramedConnection frames;
    private int endOfChain;

    // Responses repeat their type, so most need no look-up.
    private @Nullable Route lastRoute;
    private String lastType = "";
    private boolean lastWasBlocking;

    RenderBlockingOrder(FramedConnection frames) {
        this.frames = frames;
    }

    void onResponse(Http2Transport transport, Response response) {
        Exchange exchange = transport.exchange();
        if ((frames.clientBuildsTree() && !transport.isPush()) || !isBlocking(exchange, response)) return;
        if (transport.isPush() || exchange.route().settings().get(PushDirectives.REPRIORITIZE)) putFirst(transport);
    }

    @SuppressWarnings("ReferenceEquality") // A route equals only itself, and comparing its parts is slow.
    boolean isBlocking(Exchange exchange, Response response) {
        String type = response.headers().get(HttpHeaderNames.CONTENT_TYPE);
        if (type == null) return false;
        if (exchange.route() != lastRoute || !type.equals(lastType)) {
            lastRoute = exchange.route();
            lastType = type;
            lastWasBlocking = lastRoute.settings().get(MimeTypes.SETTING).isHighestPriority(type);
        }
        return lastWasBlocking;
    }

    /** A guess from the path's extension, before there is a response. */
    static boolean looksBlocking(Exchange exchange) {
        MimeTypes types = exchange.route().settings().get(MimeTypes.SETTING);
        return types.forFile(exchange.request().target().path()) instanceof MimeTypes.Type type
                && type.highestPriority();
    }

    boolean hasUrgentStreams() {
        return endOfChain != 0 && frames.streams().get(endOfChain) != null;
    }

    void putFirst(Http2Transport transport) {
        if (transport.stream().priority().exclusive()) return;
        int parent = hasUrgentStreams() ? endOfChain : 0;
        frames.prioritize(transport.stream(), new Priority(parent, Http2CodecUtil.MAX_WEIGHT, true));
        endOfChain = transport.stream().id();
    }
}
