package d2o.ruby.trusterd;

import d2o.core.Exchange;
import d2o.core.Filter;
import d2o.core.response.Preloads;
import d2o.http.Headers;
import d2o.http.Response;
import java.util.function.Consumer;

/** Takes the responses that Ruby did not make: files, the upstream's, and built-in errors. */
final class ResponseFilter implements Filter {
    @Override
    public void filter(Exchange exchange, Response response, Consumer<Response> next) {
        RequestContext requestContext = exchange.attachment(RequestContext.class);
        if (requestContext == null) {
            next.accept(withErrorPage(response));
        } else if (requestContext.isConcluded) {
            next.accept(response);
        } else {
            requestContext.isConcluded = true;
            conclude(requestContext, requestContext.isRelayed ? response : withErrorPage(response), next);
        }
    }

    private static void conclude(RequestContext requestContext, Response response, Consumer<Response> next) {
        Headers own = requestContext.headersOut;
        if (!requestContext.isRelayed && response.status() >= 400)
            own.remove("content-type").remove("content-encoding");
        requestContext.headersOut = response.headers()
                .removeIf(name -> own.contains(name) && !Headers.same(name, "set-cookie"))
                .addAll(own);
        Consumer<Response> send = finished -> {
            Preloads.push(requestContext.exchange, finished.headers());
            next.accept(finished);
        };
        if (requestContext.callbacks.followResponse()) {
            ResponsePhases.start(requestContext, response, send);
        } else {
            requestContext.isSent = true;
            send.accept(response);
        }
    }

    /** A file that may not be read is as absent as any other. */
    private static Response withErrorPage(Response response) {
        if (response.status() < 400) return response;
        int status = response.status() == 403 ? 404 : response.status();
        response.body().close(null);
        return new Response(status, response.headers(), ErrorPages.body(status, response.headers()));
    }
}
