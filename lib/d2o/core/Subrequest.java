package d2o.core;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.SharedContent;
import io.netty.buffer.ByteBuf;
import io.netty.channel.FileRegion;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The in-memory transport: a request that the server makes to itself on behalf of a parent exchange. It is not
 * access-logged, its hints and pushes go to the parent's client, and it is cancelled when the parent ends.
 */
public final class Subrequest implements Transport {
    private final Exchange parent;
    private final Connection connection;
    private final Consumer<Response> receiver;
    private final Exchange exchange;
    private final Runnable cancelWithParent = this::cancel;
    private @Nullable Body body;

    /**
     * Takes ownership of the request's body.
     *
     * @param receiver owns the one response that it gets, which is an error if the subrequest was cancelled
     */
    public Subrequest(
            Exchange parent,
            Connection connection,
            Map<String, String> variables,
            Request request,
            Consumer<Response> receiver) {
        this.parent = parent;
        this.connection = connection;
        this.receiver = receiver;
        this.exchange = new Exchange(parent, this, variables, request);
        parent.lifetime().onRelease(cancelWithParent);
        // A stream may make subrequests for days.
        exchange.onEnd(() -> parent.lifetime().forgetReleaseHook(cancelWithParent));
        List<ExchangeObserver> observers = parent.route().settings().get(CoreSettings.OBSERVERS);
        for (int i = 0; i < observers.size(); i++) observers.get(i).subrequestStarted(exchange);
    }

    /**
     * Fetches through subrequests of {@code parent}. They never fail: an error comes as the response that a client
     * would get.
     *
     * @param start one of {@link #next} and {@link #reprocess}
     */
    public static Fetcher fetcher(
            Exchange parent, Connection connection, Map<String, String> variables, Consumer<Subrequest> start) {
        return (_, request, listener) -> {
            Subrequest subrequest = new Subrequest(parent, connection, variables, request, listener::onResponse);
            start.accept(subrequest);
            return subrequest::abandon;
        };
    }

    /** Runs the handlers that follow the parent's current one. The path's filters are left to the parent. */
    public void next() {
        parent.outcome().delegatedTo(exchange);
        Request request = exchange.request();
        if (exchange.route().matches(request.target().path())) exchange.next();
        else exchange.fail(Failure.notFound());
    }

    /** Starts at host and path matching, as an internal redirect. */
    public void reprocess() {
        exchange.startOver(null);
    }

    /**
     * As {@link #reprocess}, for a fragment of a page.
     *
     * @param cache runs just before the last handler of the route, so a hit has passed the scripts and access rules
     */
    public void reprocessAsFragment(Handler cache) {
        exchange.startOver(cache);
    }

    /** Lets it go on when its parent has ended. Whoever calls this must see to its end. */
    public void outliveParent() {
        parent.lifetime().forgetReleaseHook(cancelWithParent);
    }

    public Exchange exchange() {
        return exchange;
    }

    public void cancel() {
        if (exchange.isEnded()) return;
        Failure cause = Failure.clientLeft();
        if (body != null) {
            body.close(cause);
            return;
        }
        exchange.end(cause);
        receiver.accept(Response.unanswered(503, "the request has ended"));
    }

    /** As {@link #cancel}, for a receiver that wants no answer. */
    public void abandon() {
        if (body == null) exchange.end(Failure.clientLeft());
    }

    @Override
    public Connection connection() {
        return connection;
    }

    @Override
    public void inform(int status, Headers headers) {
        parent.inform(status, headers);
    }

    @Override
    public void send(Response response) {
        body = new EndingBody(response.body());
        receiver.accept(response.withBody(body));
    }

    @Override
    public boolean push(Request request, boolean critical) {
        return parent.isEnded() || parent.transport().push(request, critical);
    }

    @Override
    public @Nullable Body takeUpgradedStream() {
        return parent.isEnded() ? null : parent.transport().takeUpgradedStream();
    }

    /** Ends the exchange when it is closed, and tells a reader that is still waiting then. */
    private final class EndingBody implements Body, Body.Receiver {
        private final Body content;
        private @Nullable Receiver reader;

        EndingBody(Body content) {
            this.content = content;
        }

        @Override
        public long length() {
            return content.length();
        }

        @Override
        public void read(Receiver receiver) {
            reader = receiver;
            if (exchange.isEnded()) onError(Failure.clientLeft());
            else content.read(this);
        }

        @Override
        public @Nullable ByteBuf takeWhole() {
            return content.takeWhole();
        }

        @Override
        public @Nullable FileRegion takeRegion() {
            return content.takeRegion();
        }

        @Override
        public @Nullable SharedContent shared() {
            return content.shared();
        }

        @Override
        public void close(@Nullable Throwable cause) {
            content.close(cause);
            // Whoever reads this body reports its failure, so ending with it would log it twice.
            exchange.end(cause == null ? null : Failure.clientLeft());
            if (parent.isEnded()) onError(Failure.clientLeft());
        }

        @Override
        public void onChunk(ByteBuf chunk) {
            Receiver waiting = takeReader();
            if (waiting == null) chunk.release();
            else waiting.onChunk(chunk);
        }

        @Override
        public void onEnd(@Nullable Headers trailers) {
            Receiver waiting = takeReader();
            if (waiting != null) waiting.onEnd(trailers);
        }

        @Override
        public void onError(Throwable cause) {
            Receiver waiting = takeReader();
            if (waiting != null) waiting.onError(cause);
        }

        private @Nullable Receiver takeReader() {
            Receiver waiting = reader;
            reader = null;
            return waiting;
        }
    }
}
