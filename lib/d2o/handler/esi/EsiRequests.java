package d2o.handler.esi;

import static io.netty.handler.codec.http.HttpHeaderNames.ACCEPT_ENCODING;
import static io.netty.handler.codec.http.HttpHeaderNames.CONNECTION;
import static io.netty.handler.codec.http.HttpHeaderValues.GZIP;
import static io.netty.handler.codec.http.HttpHeaderValues.IDENTITY;

import d2o.http.AcceptEncoding;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Target;
import io.netty.util.AsciiString;
import java.util.List;
import java.util.stream.Stream;

/** The requests for a page's template and fragments, as they follow from the client's. */
public final class EsiRequests {
    static final AsciiString SURROGATE_CAPABILITY = AsciiString.cached("surrogate-capability");
    private static final AsciiString CAPABILITY = AsciiString.cached("d2o=\"Surrogate/1.0 ESI/1.0\"");

    private static final List<String> RANGES = List.of("range", "if-range");
    private static final List<String> CONDITIONS =
            List.of("if-match", "if-none-match", "if-modified-since", "if-unmodified-since");
    private static final List<String> REPLACED = List.of("accept-encoding", "surrogate-capability");

    /** All the fields in which the request for a template can differ from the client's. */
    public static final List<String> EDITED_FOR_TEMPLATE =
            Stream.of(RANGES, CONDITIONS, REPLACED).flatMap(List::stream).toList();

    /** One visitor's reload must not have every fragment fetched anew, so the last two stay behind as well. */
    private static final List<String> PAGE_ONLY =
            List.of("expect", "content-type", "content-encoding", "cache-control", "pragma");

    /** Nothing else tells another host about the user. */
    private static final List<String> HARMLESS = List.of("accept-language", "user-agent");

    private static final List<String> CREDENTIALS = List.of("cookie", "authorization");

    private EsiRequests() {}

    /** Has the page's body. */
    public static Request forTemplate(Request page) {
        Headers headers = page.headers().copy();
        // Or a client could name one of the fields below in it, and so take that out.
        if (!headers.contains("upgrade")) removeNamedByConnection(headers);
        RANGES.forEach(headers::remove);
        // A write keeps its conditions: they guard the resource, not the page.
        if (isRead(page)) CONDITIONS.forEach(headers::remove);
        boolean takesGzip = headers.contains(ACCEPT_ENCODING) && new AcceptEncoding(headers).allows("gzip");
        return page.withHeaders(
                headers.set(ACCEPT_ENCODING, takesGzip ? GZIP : IDENTITY).append(SURROGATE_CAPABILITY, CAPABILITY));
    }

    static boolean isRead(Request request) {
        return request.method().equals("GET") || request.isHead();
    }

    /** What every fragment of that trust is sent. */
    static Headers fragmentHeaders(Request page, DocumentSource.Trust trust) {
        Headers headers = page.headers().copy().removeHopByHop();
        if (trust == DocumentSource.Trust.OWN) {
            EDITED_FOR_TEMPLATE.forEach(headers::remove);
            PAGE_ONLY.forEach(headers::remove);
        } else {
            headers.removeIf(name -> !isAmong(name, HARMLESS)
                    && !(trust == DocumentSource.Trust.CREDENTIALS && isAmong(name, CREDENTIALS)));
        }
        return headers.add(ACCEPT_ENCODING, GZIP).add(SURROGATE_CAPABILITY, CAPABILITY);
    }

    static Request forFragment(Request page, DocumentSource source, Headers headers) {
        if (source.trust() != DocumentSource.Trust.OWN) return Request.of("GET", source.url(), headers, Body.EMPTY);
        Target target = Target.of(source.url().target());
        return new Request("GET", page.scheme(), page.authority(), target, page.version(), headers, Body.EMPTY);
    }

    private static void removeNamedByConnection(Headers headers) {
        if (!headers.contains(CONNECTION)) return;
        for (String name : headers.tokens(CONNECTION)) {
            if (!Headers.isHopByHop(name)) headers.remove(name);
        }
        headers.remove(CONNECTION);
    }

    private static boolean isAmong(CharSequence name, List<String> names) {
        return names.stream().anyMatch(other -> Headers.same(name, other));
    }
}
