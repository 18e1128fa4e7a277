package d2o.upstream;

import d2o.config.Node;
import d2o.http.Request;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The part of a request that ties it to a backend. */
@FunctionalInterface
interface HashKey {
    /** Null or empty if this request has none. */
    @Nullable
    String of(Request request, Supplier<String> clientAddress);

    static HashKey parse(Node node) {
        if (node.isMapping()) return named(node);
        return switch (node.text().toLowerCase(Locale.ROOT)) {
            case "client-address" -> (_, clientAddress) -> clientAddress.get();
            case "host" -> (request, _) -> request.authority();
            case "path" -> (request, _) -> request.target().path();
            case "path-and-query" ->
                (request, _) -> request.target().path() + request.target().querySuffix();
            default ->
                throw node.expected(
                        "client-address, host, path, path-and-query, or a mapping of header, cookie or query");
        };
    }

    private static HashKey named(Node node) {
        node.attributes("header", "cookie", "query");
        if (node.entries().size() != 1) throw node.error("give one of header, cookie and query");
        Node.Entry entry = node.entries().getFirst();
        String name = entry.value().text();
        if (!name.matches("[!-~&&[^=;&:]]+")) throw entry.value().expected("a name");
        String prefix = name + "=";
        return switch (entry.key().text()) {
            case "header" -> (request, _) -> request.headers().get(name);
            case "cookie" ->
                (request, _) -> valueAfter(prefix, request.headers().getAll("cookie"), ";");
            default ->
                (request, _) -> valueAfter(prefix, List.of(request.target().query()), "&");
        };
    }

    private static @Nullable String valueAfter(String prefix, List<String> lines, String separator) {
        for (String line : lines) {
            for (String pair : line.split(separator, -1)) {
                String stripped = pair.strip();
                if (stripped.startsWith(prefix)) return stripped.substring(prefix.length());
            }
        }
        return null;
    }
}
