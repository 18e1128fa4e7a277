package d2o.handler.esi.template;

import d2o.http.Octets;

/** Why a fragment or a template cannot be used. */
@SuppressWarnings("serial")
public final class EsiException extends RuntimeException {
    private static final int MAX_QUOTED_CHARS = 200;

    public EsiException(String message) {
        super(message, null, false, false);
    }

    /** A piece of a template, cut to a length that suits the log. */
    public static String quote(String octets) {
        boolean cut = octets.length() > MAX_QUOTED_CHARS;
        return '"' + Octets.toText(cut ? octets.substring(0, MAX_QUOTED_CHARS) + "..." : octets) + '"';
    }
}
