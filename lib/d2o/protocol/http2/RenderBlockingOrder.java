package d2o.protocol.http2;

import d2o.config.MimeTypes;
import d2o.core.Exchange;
import d2o.core.Route;
import d2o.http.Response;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http2.Http2CodecUtil;
import org.jspecify.annotations.Nullable;

/**
 * Lets what blocks the rendering of a page go first. Such streams form a chain at the top of the priority tree, in the
 * order of their arrival, and Netty serves a stream only when those above it have nothing to send.
 */
final class RenderBlockingOrder {
    private final Http2Session session;
    private boolean clientBuildsTree;
    private int endOfChain;

    // Responses repeat their type, so most need no look-up.
    private @Nullable Route lastRoute;
    private String lastType = "";
    private boolean lastWasBlocking;

    RenderBlockingOrder(Http2Session session) {
        this.session = session;
    }

    void onClientPriority(Priority priority) {
        clientBuildsTree |= priority.parent() != 0 || priority.exclusive();
    }

    void onResponse(Http2Transport transport, Response response) {
        Exchange exchange = transport.exchange();
        if ((clientBuildsTree && !transport.isPush()) || !isBlocking(exchange, response)) return;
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
        return endOfChain != 0 && session.connection().stream(endOfChain) != null;
    }

    void putFirst(Http2Transport transport) {
        if (transport.priority().exclusive()) return;
        int parent = hasUrgentStreams() ? endOfChain : 0;
        place(transport, new Priority(parent, Http2CodecUtil.MAX_WEIGHT, true));
        endOfChain = transport.stream().id();
    }

    void place(Http2Transport transport, Priority priority) {
        session.encoder()
                .flowController()
                .updateDependencyTree(
                        transport.stream().id(), priority.parent(), priority.weight(), priority.exclusive());
        transport.onPriority(priority);
    }
}
