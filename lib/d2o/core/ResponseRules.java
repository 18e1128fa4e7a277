package d2o.core;

import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_LENGTH;
import static io.netty.handler.codec.http.HttpHeaderNames.DATE;
import static io.netty.handler.codec.http.HttpHeaderNames.SERVER;

import d2o.core.CoreSettings.ServerHeader;
import d2o.core.attachment.NoDateHeader;
import d2o.core.settings.Settings;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Version;
import io.netty.util.AsciiString;
import java.util.List;
import java.util.stream.IntStream;

/** The rules for what goes to a client that hold on every protocol. */
final class ResponseRules {
    private static final AsciiString ALT_SVC = AsciiString.cached("alt-svc");

    /** It is meant for this server, also on a path that does not compress. */
    private static final AsciiString COMPRESS_HINT = AsciiString.cached("x-compress-hint");

    /** For short replies, on which spelling and hashing a number is a cost worth saving. */
    private static final List<AsciiString> SMALL_NUMBERS = IntStream.range(0, 1024)
            .mapToObj(number -> new AsciiString(Integer.toString(number)))
            .toList();

    private ResponseRules() {}

    static boolean allowsInformational(Settings global, Request request) {
        if (request.version() == Version.HTTP_1_0
                || "1".equals(request.headers().get("no-early-hints"))) return false;
        return switch (global.get(CoreSettings.SEND_INFORMATIONAL)) {
            case ALL -> true;
            case NONE -> false;
            case EXCEPT_H1 -> !request.version().isHttp1();
        };
    }

    /** Adds the server's own headers, and closes a body that must not be sent. */
    static Response complete(Exchange exchange, Response response, long now) {
        Headers headers = response.headers();
        Settings global = exchange.site().settings();
        if (global.get(CoreSettings.SEND_SERVER_NAME) == ServerHeader.ON && !headers.contains(SERVER)) {
            headers.add(SERVER, exchange.site().serverName());
        }
        if (!headers.contains(DATE) && exchange.attachment(NoDateHeader.class) == null) {
            headers.add(DATE, exchange.loop().clock().httpDate(now));
        }
        if (exchange.connection().tls() != null) advertise(exchange, headers);
        headers.remove(CONTENT_LENGTH).remove(COMPRESS_HINT);
        if (response.status() == 101) return response;

        Body body = response.body();
        boolean allowsContent = Response.allowsContent(response.status());
        if (allowsContent && body.length() >= 0) headers.add(CONTENT_LENGTH, decimal(body.length()));
        if (allowsContent && !exchange.originalRequest().isHead()) return response;
        body.close(null);
        return response.withBody(Body.EMPTY);
    }

    private static CharSequence decimal(long number) {
        return number < SMALL_NUMBERS.size() ? SMALL_NUMBERS.get((int) number) : Long.toString(number);
    }

    private static void advertise(Exchange exchange, Headers headers) {
        String services = exchange.routing().firstHost().settings().get(CoreSettings.ALT_SVC);
        if (!services.isEmpty() && !headers.contains(ALT_SVC)) headers.add(ALT_SVC, services);
    }
}
