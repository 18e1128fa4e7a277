package d2o.client;

import d2o.core.Connection;
import d2o.dial.ConnectAttempt;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import io.netty.channel.Channel;
import org.jspecify.annotations.Nullable;

/** What one call sent and received, for logs. Heads count as HTTP/1 spells them, and bodies without their framing. */
final class CallTraffic {
    private Connection.@Nullable Tls tls;
    private long requestHead;
    private long requestBody;
    private long responseHead;
    private long responseBody;

    void sentHead(Channel channel, Request request) {
        tls = channel.attr(ConnectAttempt.TLS).get();
        requestHead = request.headBytes();
        requestBody = 0;
    }

    void sentBody(int bytes) {
        requestBody += bytes;
    }

    void receivedHead(Headers headers) {
        responseHead = Response.headBytes(headers);
    }

    void receivedBody(int bytes) {
        responseBody += bytes;
    }

    /** The value of {@code %{name}x}. */
    @Nullable
    String logVariable(String name) {
        return switch (name) {
            case "proxy.request-bytes" -> Long.toString(requestHead + requestBody);
            case "proxy.request-bytes-header" -> Long.toString(requestHead);
            case "proxy.request-bytes-body" -> Long.toString(requestBody);
            case "proxy.response-bytes" -> Long.toString(responseHead + responseBody);
            case "proxy.response-bytes-header" -> Long.toString(responseHead);
            case "proxy.response-bytes-body" -> Long.toString(responseBody);
            default -> tls == null ? null : tls.logVariable(name.substring("proxy.".length()));
        };
    }
}
