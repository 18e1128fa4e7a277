package d2o.handler.status;

import static io.netty.handler.codec.http.HttpHeaderNames.CACHE_CONTROL;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_SECURITY_POLICY;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import d2o.http.Body;
import d2o.http.Response;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Base64;
import org.apache.commons.codec.digest.DigestUtils;

/** The status page, as one document. Its policy lets the browser run nothing else, and fetch only from here. */
final class StatusPage {
    private final String style = resource("page.css");
    private final String script = resource("page.js");
    private final byte[] html = resource("page.html")
            .replace("<style></style>", "<style>" + style + "</style>")
            .replace("<script type=\"module\"></script>", "<script type=\"module\">" + script + "</script>")
            .getBytes(UTF_8);
    private final String policy = "default-src 'none'; connect-src 'self'; img-src data:; style-src %s; script-src %s"
            .formatted(hash(style), hash(script));

    Response response() {
        return Response.empty(200)
                .header(CONTENT_TYPE, "text/html; charset=utf-8")
                .header(CACHE_CONTROL, "no-cache")
                .header(CONTENT_SECURITY_POLICY, policy)
                .withBody(Body.of(html));
    }

    private static String hash(String text) {
        return "'sha256-" + Base64.getEncoder().encodeToString(DigestUtils.sha256(text)) + "'";
    }

    private static String resource(String name) {
        try (InputStream in = requireNonNull(StatusPage.class.getResourceAsStream(name))) {
            // A browser hashes the text after it has normalised the line ends.
            return new String(in.readAllBytes(), UTF_8).replace("\r\n", "\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
