package d2o.core.response;

import d2o.core.Exchange;
import d2o.core.settings.Setting;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Url;
import d2o.http.WebLink;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Turns the {@code link: <url>; rel=preload} headers of a handler's response into pushes, or into early hints. */
public final class Preloads {
    /** Whether a client that takes no pushes gets the links in a 103 response instead. */
    public static final Setting<Boolean> EARLY_HINTS = Setting.withDefault(false);

    private static final List<String> COPIED =
            List.of("accept", "accept-charset", "accept-encoding", "accept-language", "user-agent");

    /** The links that an exchange has been given as hints. A 399 and the final response often name the same ones. */
    private record Hinted(Set<String> links) {}

    private Preloads() {}

    /** Starts the pushes that {@code headers} ask for, and removes the links that are meant only for pushing. */
    public static void push(Exchange exchange, Headers headers) {
        if (!headers.contains("link")) return;
        List<String> lines = headers.getAll("link");
        headers.remove("link");
        List<String> refused = new ArrayList<>();
        for (String line : lines) {
            List<String> kept = new ArrayList<>();
            boolean removed = false;
            for (WebLink link : WebLink.allIn(line)) {
                if (link.isPreload() && !link.has("nopush")) {
                    boolean taken = push(exchange, link.reference(), link.has("critical"));
                    if (!taken) refused.add(link.text());
                }
                if (link.has("x-http2-push-only")) removed = true;
                else kept.add(link.text());
            }
            if (!removed) headers.add("link", line);
            else if (!kept.isEmpty()) headers.add("link", String.join(", ", kept));
        }
        if (!refused.isEmpty() && exchange.route().settings().get(EARLY_HINTS)) hint(exchange, refused);
    }

    private static void hint(Exchange exchange, List<String> links) {
        Hinted hinted = exchange.attachment(Hinted.class);
        if (hinted == null) hinted = new Hinted(new HashSet<>());
        exchange.attach(hinted);
        Headers hints = new Headers();
        for (String link : links) {
            if (hinted.links().add(link)) hints.add("link", link);
        }
        if (!hints.isEmpty()) exchange.inform(103, hints);
    }

    /** Returns false if the client takes no pushes. */
    private static boolean push(Exchange exchange, String reference, boolean critical) {
        if (exchange.isEnded()) return true;
        Url url;
        try {
            url = exchange.url().resolve(reference);
        } catch (IllegalArgumentException _) {
            return true; // The client still gets the link, and may know better what to do with it.
        }
        Headers headers = new Headers();
        for (String name : COPIED) exchange.request().headers().getAll(name).forEach(value -> headers.add(name, value));
        return exchange.transport().push(Request.of("GET", url, headers, Body.EMPTY), critical);
    }
}
