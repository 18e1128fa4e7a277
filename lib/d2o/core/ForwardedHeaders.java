package d2o.core;

import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.net.TrustedProxies;
import java.util.Arrays;
import java.util.stream.Stream;

/**
 * The fields in which a proxy describes its client's connection. They are screened where a request enters, so whatever
 * a handler finds in them is the word of a trusted proxy or of a script.
 */
public final class ForwardedHeaders {
    private static final String[] PREFIXES = {"x-forwarded", "x-original-forwarded-", "x-ssl-", "ssl-client-"};

    private static final String[] NAMES = {
        "forwarded",
        "forwarded-for",
        "x-real-ip",
        "client-ip",
        "x-client-ip",
        "x-cluster-client-ip",
        "true-client-ip",
        "cf-connecting-ip",
        "fastly-client-ip",
        "fly-client-ip",
        "x-envoy-external-address",
        "front-end-https",
        "x-scheme",
        "x-url-scheme",
        "client-cert",
        "client-cert-chain",
        "x-client-cert"
    };

    private static final int INITIALS = 32;

    // By the first letter, which leaves few to compare with.
    private static final String[][] PREFIXES_BY_INITIAL = byInitial(PREFIXES);
    private static final String[][] NAMES_BY_INITIAL = byInitial(NAMES);

    private ForwardedHeaders() {}

    public static boolean isClaim(CharSequence name) {
        if (name.isEmpty()) return false;
        int initial = initialOf(name);
        for (String prefix : PREFIXES_BY_INITIAL[initial]) {
            if (FieldNames.startsAlike(name, prefix)) return true;
        }
        for (String claim : NAMES_BY_INITIAL[initial]) {
            if (FieldNames.alike(name, claim)) return true;
        }
        return false;
    }

    public static boolean isFromTrustedProxy(Exchange exchange) {
        TrustedProxies proxies = exchange.site().settings().get(CoreSettings.TRUSTED_PROXIES);
        Connection.Address peer = exchange.connection().remote();
        return proxies.trusts(peer == null ? "" : peer.host());
    }

    /** The request without what its sender may not state. The original is left as it came, for the logs. */
    static Request screened(Exchange exchange) {
        Request request = exchange.request();
        if (!needsScreening(request.headers())) return request;
        boolean trusted = isFromTrustedProxy(exchange);
        // A proxy vouches only for the spelling that it sets, and passes on the others from its own client.
        Headers kept = FieldNames.removeAliases(request.headers().copy())
                .removeIf(name -> isClaim(name) && !(trusted && FieldNames.isPlain(name)));
        return request.withHeaders(kept);
    }

    private static boolean needsScreening(Headers headers) {
        for (int i = 0; i < headers.size(); i++) {
            if (isClaim(headers.name(i))) return true;
        }
        return !headers.areAllPlain();
    }

    private static String[][] byInitial(String[] names) {
        String[][] groups = new String[INITIALS][];
        Arrays.setAll(
                groups,
                initial -> Stream.of(names)
                        .filter(name -> initialOf(name) == initial)
                        .toArray(String[]::new));
        return groups;
    }

    /** The same for a letter in either case. */
    private static int initialOf(CharSequence name) {
        return name.charAt(0) % INITIALS;
    }
}
