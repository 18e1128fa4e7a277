package d2o.handler.esi;

import static io.netty.handler.codec.http.HttpHeaderNames.ACCEPT_RANGES;
import static io.netty.handler.codec.http.HttpHeaderNames.ETAG;
import static io.netty.handler.codec.http.HttpHeaderNames.IF_MATCH;
import static io.netty.handler.codec.http.HttpHeaderNames.IF_MODIFIED_SINCE;
import static io.netty.handler.codec.http.HttpHeaderNames.IF_NONE_MATCH;
import static io.netty.handler.codec.http.HttpHeaderNames.IF_UNMODIFIED_SINCE;
import static io.netty.handler.codec.http.HttpHeaderNames.LAST_MODIFIED;
import static io.netty.handler.codec.http.HttpHeaderNames.RANGE;

import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Validators;

/**
 * Whether a response is a template shows only when it arrives, so it is asked for without the client's range and
 * conditions. This says what those mean for one that turned out to be none.
 */
public enum ClientConditions {
    SEND,
    NOT_MODIFIED,

    /** The app must see the client's own request. */
    ASK_AGAIN;

    /** An assembled page has no validators and takes no ranges, so it is always sent. */
    public static ClientConditions evaluate(Request request, int status, Headers response) {
        if (status != 200 || !EsiRequests.isRead(request)) return SEND;
        Headers asked = request.headers();
        boolean canRepeat = !request.hasBody();
        boolean hasEtag = response.contains(ETAG);
        boolean hasDate = response.contains(LAST_MODIFIED);
        if (canRepeat && ((hasEtag && asked.contains(IF_MATCH)) || (hasDate && asked.contains(IF_UNMODIFIED_SINCE))))
            return ASK_AGAIN;
        boolean isComparable = asked.contains(IF_NONE_MATCH) ? hasEtag : hasDate && asked.contains(IF_MODIFIED_SINCE);
        if (isComparable && Validators.of(response).isKnownTo(asked)) return NOT_MODIFIED;
        return canRepeat && asked.contains(RANGE) && response.hasToken(ACCEPT_RANGES, "bytes") ? ASK_AGAIN : SEND;
    }
}
