package d2o.handler.file;

import d2o.core.Exchange;
import d2o.http.Html;
import d2o.http.Octets;
import d2o.http.Response;
import d2o.http.Target;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The page that shows what a directory holds. */
final class DirectoryListing {
    private static final int MAX_ENTRIES = 20_000;

    private DirectoryListing() {}

    static void send(Exchange exchange, String directory, Predicate<String> isHidden) {
        String path = exchange.request().target().path();
        Future<Response> page = exchange.loop().offload(() -> page(path, names(directory, isHidden)));
        page.addListener(_ -> {
            if (page.isSuccess()) exchange.respond(page.getNow());
            else FileSender.failToRead(exchange, directory, page.cause());
        });
    }

    /** Sorted; those of directories end with a slash. */
    private static List<String> names(String directory, Predicate<String> isHidden) throws IOException {
        try (Stream<Path> entries = Files.list(FileNames.toPath(directory))) {
            return entries.map(FileNames::of)
                    .map(name -> name.substring(name.lastIndexOf('/', name.length() - 2) + 1))
                    .filter(isHidden.negate())
                    .limit(MAX_ENTRIES + 1)
                    .sorted()
                    .toList();
        }
    }

    private static Response page(String path, List<String> names) {
        String title = "Index of " + Octets.toText(path);
        StringBuilder content = new StringBuilder("<h2>" + Html.escape(title) + "</h2>\n<ul>\n");
        if (!path.equals("/")) content.append(item("../"));
        names.stream().limit(MAX_ENTRIES).map(DirectoryListing::item).forEach(content::append);
        content.append("</ul>");
        if (names.size() > MAX_ENTRIES) content.append("\n<p>Only " + MAX_ENTRIES + " of the entries are shown.");
        return Html.page(200, title, content.toString());
    }

    private static String item(String name) {
        // A colon would turn what precedes it into a scheme, such as javascript.
        String href = Target.escape(name).replace(":", "%3A");
        return "<li><a href=\"" + Html.escape(href) + "\">" + Html.escape(Octets.toText(name)) + "</a>\n";
    }
}
