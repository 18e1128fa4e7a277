package d2o.protocol.http2;

import d2o.core.Exchange;
import d2o.core.Transport;
import d2o.http.Authority;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Target;
import d2o.http.Url;
import d2o.protocol.http2.framing.Priority;
import d2o.protocol.http2.framing.Stream;
import io.netty.handler.codec.http2.Http2CodecUtil;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A connection's server push: what is worth promising, and what becomes of each promise. */
final class ServerPush {
    static final int MAX_OPEN = 100;

    private static final String OUTCOME = "x-http2-push";

    private static final int MAX_REMEMBERED = 1024;

    private final Http2Session session;
    private final Set<Http2Transport> open = new HashSet<>();
    private final Set<Http2Transport> unanswered = new HashSet<>();
    private final Queue<Http2Transport> unstarted = new ArrayDeque<>(0);
    private final LinkedHashSet<String> promisedUrls = new LinkedHashSet<>();
    private @Nullable Casper casper;

    ServerPush(Http2Session session) {
        this.session = session;
    }

    /** See {@link Transport#push}. */
    boolean push(Http2Transport parent, Request request, boolean critical) {
        Exchange exchange = parent.exchange();
        Headers asked = exchange.originalRequest().headers();
        // What lies behind a proxy is not the client's connection, nor its cache.
        if (asked.contains("x-forwarded-for")
                || !session.frames().clientSettings().allowsPush()) return false;
        if (!exchange.route().settings().get(PushDirectives.PUSH_PRELOAD)) return false;
        if (!canPromiseOn(parent) || !isAllowedOrigin(exchange, request)) return true;

        String url = request.scheme() + "://" + request.authority()
                + request.target().raw();
        boolean cached = casperLists(exchange, request.target()) || CacheDigest.saysFresh(asked, url);
        if (cached || !promisedUrls.add(url)) return true;
        if (promisedUrls.size() > MAX_REMEMBERED) promisedUrls.removeFirst();
        promise(parent, request, critical);
        return true;
    }

    /**
     * Runs the requests of the promises made so far. They wait until the handler has named them all, so that only the
     * last to be answered carries the cookie.
     */
    void startPromised() {
        while (!unstarted.isEmpty()) unstarted.remove().start();
    }

    /** Has the last word on any response of the connection. Returns false for a push that is not to be sent. */
    boolean approve(Http2Transport transport, Response response) {
        if (transport.isPush()) {
            unanswered.remove(transport);
            boolean wanted = response.status() < 400
                    && open.size() - unanswered.size() <= clientLimit()
                    && !casperLists(
                            transport.exchange(),
                            transport.exchange().originalRequest().target());
            response.header(OUTCOME, wanted ? "pushed" : "cancelled");
            if (!wanted) return false;
        }
        if (casper != null) track(casper, transport.exchange(), response);
        return true;
    }

    void onStreamClosed(Http2Transport push) {
        open.remove(push);
        unanswered.remove(push);
        unstarted.remove(push);
    }

    private boolean canPromiseOn(Http2Transport parent) {
        return !parent.isPush()
                && parent.isUnfinished()
                && session.frames().canPromise()
                && open.size() < Math.min(MAX_OPEN, clientLimit());
    }

    private long clientLimit() {
        return session.frames().clientSettings().maxStreams();
    }

    private static boolean isAllowedOrigin(Exchange parent, Request pushed) {
        if (parent.route().settings().get(PushDirectives.ALLOW_CROSS_ORIGIN)) return true;
        Request asked = parent.originalRequest();
        Authority ours = Authority.parse(asked.authority());
        Authority theirs = Authority.parse(pushed.authority());
        return ours != null
                && theirs != null
                && new Url(asked.scheme(), ours, "/").hasSameOrigin(new Url(pushed.scheme(), theirs, "/"));
    }

    private void promise(Http2Transport parent, Request request, boolean critical) {
        Stream stream = session.frames().promise(parent.stream(), request);
        short weight = Http2CodecUtil.DEFAULT_PRIORITY_WEIGHT;
        session.frames().prioritize(stream, new Priority(parent.stream().id(), weight, false));
        Http2Transport push = session.open(stream, Http2Session.overHttp2(request), 0);
        if (critical) session.ordering().putFirst(push);
        if (critical || RenderBlockingOrder.looksBlocking(push.exchange())) parent.waitForPush(push);
        open.add(push);
        unanswered.add(push);
        if (unstarted.isEmpty()) session.peer().loop().execute(this::startPromised);
        unstarted.add(push);
    }

    private boolean casperLists(Exchange exchange, Target target) {
        Optional<Casper.Options> options = exchange.route().settings().get(PushDirectives.CASPER);
        if (options.isEmpty()) return false;
        if (casper == null) casper = new Casper(options.get().capacityBits());
        casper.merge(exchange.originalRequest().headers());
        return casper.contains(target);
    }

    private void track(Casper casper, Exchange exchange, Response response) {
        Optional<Casper.Options> options = exchange.route().settings().get(PushDirectives.CASPER);
        if (options.isEmpty()) return;
        boolean tracked = options.get().tracksAll() || session.ordering().isBlocking(exchange, response);
        if (tracked && response.status() < 400)
            casper.add(exchange.originalRequest().target());
        if (unanswered.isEmpty()) casper.addCookieTo(response.headers());
    }
}
