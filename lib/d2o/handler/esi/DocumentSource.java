package d2o.handler.esi;

import static d2o.handler.esi.template.EsiException.quote;

import d2o.handler.esi.template.EsiException;
import d2o.handler.esi.template.IncludeReference;
import d2o.handler.esi.template.Variables;
import d2o.http.Authority;
import d2o.http.Url;
import d2o.upstream.UpstreamUrls;
import java.util.List;
import java.util.regex.Pattern;

/** Where a template or a fragment comes from, and how far that place is trusted. */
record DocumentSource(Url url, Trust trust) {
    private static final Pattern ABSOLUTE = Pattern.compile("[a-zA-Z][a-zA-Z0-9+.-]*:");

    enum Trust {
        /** The page's own host, which is asked through a subrequest with the client's headers. */
        OWN,

        /** A host in {@code credentials}. */
        CREDENTIALS,

        /** A host in {@code hosts}. */
        ANONYMOUS
    }

    /** @throws EsiException if it names no source that may be included */
    DocumentSource resolve(IncludeReference reference, Variables values, EsiOptions options) {
        String path = reference.plainPath();
        if (path != null) return withTarget(path);
        Url other = resolve(reference.expand(values));
        // Only our own documents can ask for a subrequest, which would carry the user's credentials.
        if (trust == Trust.OWN && isSameSite(other)) return withTarget(other.target());
        if (isListed(other, options.credentials())) return new DocumentSource(other, Trust.CREDENTIALS);
        if (isListed(other, options.hosts())) return new DocumentSource(other, Trust.ANONYMOUS);
        String name = isUpstream(other) ? other.origin() : other.authority().host() + ":" + other.port();
        throw new EsiException(name + " is not among the allowed hosts");
    }

    private Url resolve(String reference) {
        try {
            Url resolved;
            if (ABSOLUTE.matcher(reference).lookingAt()) resolved = UpstreamUrls.parse(reference);
            else if (reference.startsWith("//")) resolved = UpstreamUrls.parse(url.scheme() + ":" + reference);
            else return new Url(url.scheme(), url.authority(), resolveTarget(url.target(), reference));
            // An absolute URL may still have dot segments.
            return new Url(resolved.scheme(), resolved.authority(), resolveTarget("/", "." + resolved.target()));
        } catch (IllegalArgumentException _) {
            throw new EsiException(quote(reference) + " is not an http, https or upstream URL");
        }
    }

    /** A relative reference resolves alike under any origin, and {@link Url} knows nothing of upstreams. */
    private static String resolveTarget(String base, String reference) {
        return new Url("http", new Authority("base", -1), base)
                .resolve(reference)
                .target();
    }

    private static boolean isUpstream(Url url) {
        return UpstreamUrls.nameIn(url) != null;
    }

    private DocumentSource withTarget(String target) {
        return new DocumentSource(new Url(url.scheme(), url.authority(), target), trust);
    }

    /** Behind a proxy that ends TLS, an application writes https in a page that reaches us by http. */
    private boolean isSameSite(Url other) {
        if (isUpstream(other)) return false;
        return url.hasSameOrigin(other)
                || (url.authority().host().equals(other.authority().host())
                        && hasDefaultPort(url)
                        && hasDefaultPort(other));
    }

    private static boolean hasDefaultPort(Url url) {
        return url.port() == Authority.defaultPort(url.scheme());
    }

    private static boolean isListed(Url url, List<String> hosts) {
        String host = url.authority().host();
        if (isUpstream(url)) return hosts.contains(url.origin()) || hosts.contains(host);
        return isListed(host + ":" + url.port(), hosts) || (hasDefaultPort(url) && isListed(host, hosts));
    }

    private static boolean isListed(String name, List<String> hosts) {
        return hosts.stream()
                .anyMatch(listed -> listed.startsWith("*.") ? name.endsWith(listed.substring(1)) : name.equals(listed));
    }
}
