package d2o.core;

import d2o.core.Timeline.Step;
import d2o.core.settings.Setting;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import d2o.loop.Loop;
import org.jspecify.annotations.Nullable;

/**
 * Gets the response to a request from one destination. The HTTP client, a subrequest and FastCGI implement it; an
 * upstream and the cache decorate it.
 */
@FunctionalInterface
public interface Fetcher {
    /** What stands between a path's requests and its proxy or FastCGI application. */
    Setting<Decorator> DECORATOR = Setting.withDefault((_, origin) -> origin);

    /** Call it on {@code loop}. Takes ownership of the request's body. The listener may be called before it returns. */
    Call fetch(Loop loop, Request request, Listener listener);

    /** What its responses depend on beside the request, such as CGI variables. A cache makes it part of the key. */
    default String context() {
        return "";
    }

    /** One request on its way. Confined to its loop. */
    @FunctionalInterface
    interface Call {
        /** For a request that has been answered already. */
        Call DONE = () -> {};

        /** The listener hears nothing more. Once it has the response, close the body instead. */
        void cancel();

        /** The value of {@code %{name}x} in access logs, for a name that starts with {@code proxy.} or {@code cache.}. */
        default @Nullable String logVariable(String name) {
            return null;
        }
    }

    /** Hears how one call goes, on the call's loop. Unless it is cancelled, a call ends in a response or a failure. */
    interface Listener {
        /** Takes ownership of the body. */
        void onResponse(Response response);

        void onFailure(Failure failure);

        default void onInformational(int status, Headers headers) {}

        /** One of the {@code UPSTREAM} steps has just happened. */
        default void onStep(Step step) {}

        /** Something for the error log that does not end the call. It may also come after the response. */
        default void onWarning(String message) {}

        /** An upstream is about to try this backend. */
        default void onBackend(Url backend) {}

        /** The request goes out on this HTTP/2 stream. */
        default void onHttp2Stream(int id) {}

        /**
         * The backend has accepted an upgrade or a CONNECT. Returns what to send it from now on, which the call then
         * owns; the response's body is what it sends back. With null the connection is closed and that body is empty.
         */
        default @Nullable Body onTunnel() {
            return null;
        }
    }

    /** Passes everything on to another listener. A decorator overrides what it has to see. */
    class ForwardingListener implements Listener {
        private final Listener next;

        public ForwardingListener(Listener next) {
            this.next = next;
        }

        @Override
        public void onResponse(Response response) {
            next.onResponse(response);
        }

        @Override
        public void onFailure(Failure failure) {
            next.onFailure(failure);
        }

        @Override
        public void onInformational(int status, Headers headers) {
            next.onInformational(status, headers);
        }

        @Override
        public void onStep(Step step) {
            next.onStep(step);
        }

        @Override
        public void onWarning(String message) {
            next.onWarning(message);
        }

        @Override
        public void onBackend(Url backend) {
            next.onBackend(backend);
        }

        @Override
        public void onHttp2Stream(int id) {
            next.onHttp2Stream(id);
        }

        @Override
        public @Nullable Body onTunnel() {
            return next.onTunnel();
        }
    }

    /** Wraps the fetcher with which a handler answers an exchange. */
    @FunctionalInterface
    interface Decorator {
        /**
         * @param origin takes the exchange's request, or one made from it. It neither answers the exchange nor ends
         *     with it, so it can be used many times, and after the exchange has ended.
         */
        Fetcher decorate(Exchange exchange, Fetcher origin);
    }
}
