package d2o.handler.esi;

import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;

import d2o.http.CacheControl;
import d2o.http.Headers;
import d2o.http.Response;
import java.util.List;
import java.util.Locale;

/** Whether a response is parsed, and on what grounds. */
enum ContentKind {
    OPAQUE,

    /** Only its type suggests markup, so what looks like markup may be a visitor's text. */
    PRESUMED_TEMPLATE,

    /** Its {@code Surrogate-Control} says that it has markup. */
    DECLARED_TEMPLATE;

    private static final int DECLINED = 399;

    static ContentKind of(int status, Headers headers, EsiOptions options) {
        if (!Response.allowsContent(status) || status == 206 || status == DECLINED) return OPAQUE;
        String content = CacheControl.forSurrogate(headers).argument("content");
        if (content != null && List.of(content.split(" ", -1)).contains("ESI/1.0")) return DECLARED_TEMPLATE;
        String type = options.requireControl() ? null : headers.get(CONTENT_TYPE);
        return type != null && options.types().contains(withoutParameters(type)) ? PRESUMED_TEMPLATE : OPAQUE;
    }

    private static String withoutParameters(String type) {
        int end = type.indexOf(';');
        return (end < 0 ? type : type.substring(0, end)).strip().toLowerCase(Locale.ROOT);
    }
}
