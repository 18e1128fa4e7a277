package d2o.handler.file;

import static d2o.config.Level.GLOBAL;
import static d2o.config.Level.HOST;
import static d2o.config.Level.PATH;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Handler;
import d2o.core.settings.Setting;
import d2o.http.Octets;
import java.util.List;

/** The directives that serve files. */
public final class FileDirectives {
    static final Setting<List<String>> INDEX = Setting.withDefault(List.of("index.html", "index.htm", "index.txt"));
    static final Setting<Boolean> ETAG = Setting.withDefault(true);
    static final Setting<Boolean> LISTING = Setting.withDefault(false);
    static final Setting<Boolean> DOTFILES = Setting.withDefault(false);
    static final Setting<Variant.Policy> SEND_COMPRESSED = Setting.withDefault(Variant.Policy.OFF);

    public static final Feature FEATURE = Feature.of(
            "Files",
            Directive.named("file.dir")
                    .at(PATH)
                    .doc("Serves the rest of the path from this directory, and declines if there is no such file.")
                    .example("file.dir: /var/www/html")
                    .handler((node, scope) -> new DirectoryHandler(FileNames.configured(node), scope)),
            Directive.named("file.file")
                    .at(PATH)
                    .doc("Serves this one file for everything that the path matches, and declines if it is absent.")
                    .example("file.file: /var/www/robots.txt")
                    .handler(FileDirectives::singleFile),
            Directive.named("file.index")
                    .at(GLOBAL, HOST, PATH)
                    .doc("The files that stand for a directory; the first that exists is served. "
                            + "Default: `[index.html, index.htm, index.txt]`.")
                    .example("file.index: [index.php, index.html]")
                    .sets(
                            INDEX,
                            node -> node.oneOrMany().stream()
                                    .map(FileDirectives::indexName)
                                    .toList()),
            Directive.named("file.etag")
                    .at(GLOBAL, HOST, PATH)
                    .doc("Whether files get an `etag`, made of their modification time and size. Default: `ON`.")
                    .example("file.etag: OFF")
                    .sets(ETAG, Node::flag),
            Directive.named("file.dirlisting")
                    .at(GLOBAL, HOST, PATH)
                    .doc("`ON` lists the entries of a directory that has no index file. Default: `OFF`.")
                    .example("file.dirlisting: ON")
                    .sets(LISTING, Node::flag),
            Directive.named("file.dotfiles")
                    .at(GLOBAL, HOST, PATH)
                    .doc("`ON` serves and lists files and directories whose names start with a dot, such as `.env`"
                            + " and `.git`. `OFF` treats all but `.well-known` as absent. Default: `OFF`.")
                    .example("file.dotfiles: ON")
                    .sets(DOTFILES, Node::flag),
            Directive.named("file.send-compressed")
                    .alias("file.send-gzip")
                    .at(GLOBAL, HOST, PATH)
                    .doc("`ON` sends `NAME.br`, `NAME.zst` or `NAME.gz` for `NAME` to clients that accept it. `gunzip`"
                            + " also inflates `NAME.gz` for the others if `NAME` is absent. Default: `OFF`.")
                    .example("file.send-compressed: ON")
                    .sets(SEND_COMPRESSED, FileDirectives::policy),
            Directive.named("file.io_uring")
                    .at(GLOBAL, HOST, PATH)
                    .example("file.io_uring: ON")
                    .ignored("files are read on a thread pool"));

    private FileDirectives() {}

    private static Handler singleFile(Node node, Scope scope) {
        String name = FileNames.configured(node);
        FileSender sender = new FileSender(scope);
        return exchange -> sender.send(exchange, name);
    }

    private static Variant.Policy policy(Node node) {
        if (!node.isFlag()) return node.choice(Variant.Policy.class);
        return node.flag() ? Variant.Policy.ON : Variant.Policy.OFF;
    }

    private static String indexName(Node node) {
        if (node.text().isEmpty() || node.text().indexOf(0) >= 0) throw node.expected("a file name");
        return Octets.of(node.text());
    }
}
