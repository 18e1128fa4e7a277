package d2o.core;

import d2o.http.Headers;
import d2o.http.Response;
import java.util.function.Consumer;

/** Reshapes the responses of a path. All event loops share it. */
@FunctionalInterface
public interface Filter {
    /**
     * Takes ownership of {@code response}. Now or later, either hands a response to {@code next}, or closes the body
     * and calls {@link Exchange#reprocess} or {@link Exchange#fail}.
     */
    void filter(Exchange exchange, Response response, Consumer<Response> next);

    /** The part of {@link #filter} that depends on nothing but the status and the headers, for a cache to look ahead. */
    default void editHeaders(int status, Headers headers) {}

    /** Called before the path's first handler. */
    default void prepare(Exchange exchange) {}

    /** May edit the headers of a 1xx response. */
    default void filterInformational(Exchange exchange, Headers headers) {}

    /** A filter that does no more than {@link #editHeaders}. */
    interface OfHeaders extends Filter {
        @Override
        default void filter(Exchange exchange, Response response, Consumer<Response> next) {
            editHeaders(response.status(), response.headers());
            next.accept(response);
        }

        @Override
        void editHeaders(int status, Headers headers);
    }
}
