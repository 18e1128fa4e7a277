package d2o.handler.esi;

import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_ENCODING;

import d2o.handler.esi.template.EsiException;
import d2o.http.Headers;
import java.util.Locale;

/** The codings in which a template or a fragment can be read. */
final class ContentEncoding {
    private ContentEncoding() {}

    /** @throws EsiException if it is compressed in a way that cannot be read */
    static boolean isCompressed(Headers headers) {
        if (!headers.contains(CONTENT_ENCODING)) return false;
        String coding = String.join(", ", headers.tokens(CONTENT_ENCODING)).toLowerCase(Locale.ROOT);
        return switch (coding) {
            case "", "identity" -> false;
            case "gzip", "x-gzip", "deflate" -> true;
            default -> throw new EsiException("content-encoding " + coding + " was not asked for, and cannot be read");
        };
    }
}
