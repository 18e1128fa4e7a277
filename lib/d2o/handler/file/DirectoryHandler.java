package d2o.handler.file;

import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.core.response.InternalRedirects;
import d2o.handler.file.FileStatus.Kind;
import d2o.http.Html;
import d2o.http.Target;
import java.util.List;

/** {@code file.dir}: finds the file that the path below the mount point names. */
final class DirectoryHandler implements Handler, StatBatch.Step {
    private final String root;
    private final List<String> indexNames;
    private final boolean lists;
    private final FileSender sender;

    DirectoryHandler(String root, Scope scope) {
        this.root = root;
        this.indexNames = scope.get(FileDirectives.INDEX);
        this.lists = scope.get(FileDirectives.LISTING);
        this.sender = new FileSender(scope);
    }

    @Override
    public void handle(Exchange exchange) {
        sender.batch(exchange, this);
    }

    @Override
    public void run(Exchange exchange, StatBatch batch) {
        if (!tryWholePath(exchange, batch) && !sender.tryScriptWithPathInfo(exchange, batch, root)) exchange.next();
    }

    private boolean tryWholePath(Exchange exchange, StatBatch batch) {
        // The path is normalised, so no dot segment is left to lead out of the root.
        String path = exchange.pathBelowMount();
        if (sender.hides(path)) return false;
        String name = root + path;
        if (path.endsWith("/")) return trySendIndex(exchange, batch, name) || tryList(exchange, batch, name);
        if (!path.isEmpty()) {
            if (sender.trySend(exchange, batch, name, "")) return true;
            // With neither an index nor a listing, a slash would lead to nothing of ours.
            if ((indexNames.isEmpty() && !lists) || batch.stat(name).kind() != Kind.DIRECTORY) return false;
        }
        addSlash(exchange);
        return true;
    }

    private boolean trySendIndex(Exchange exchange, StatBatch batch, String directory) {
        for (String indexName : indexNames) {
            if (sender.trySend(exchange, batch, directory + indexName, indexName)) return true;
        }
        return false;
    }

    private boolean tryList(Exchange exchange, StatBatch batch, String directory) {
        if (!lists || batch.stat(directory).kind() != Kind.DIRECTORY) return false;
        if (!FileSender.refusesMethod(exchange)) DirectoryListing.send(exchange, directory, sender::hides);
        return true;
    }

    private static void addSlash(Exchange exchange) {
        Target target = exchange.request().target();
        // A client would read what follows two leading slashes as a host.
        String path = Target.escape(target.path()).replaceFirst("^/+", "/");
        InternalRedirects.respondOrFollow(exchange, Html.redirect(301, path + "/" + target.querySuffix()));
    }
}
