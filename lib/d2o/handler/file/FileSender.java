package d2o.handler.file;

import static io.netty.handler.codec.http.HttpHeaderNames.ALLOW;

import d2o.config.MimeTypes;
import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.core.attachment.ScriptFile;
import d2o.handler.file.FileStatus.Kind;
import d2o.http.AcceptEncoding;
import d2o.http.Failure;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Response;
import d2o.os.Descriptors;
import io.netty.util.concurrent.Future;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;

/** Answers exchanges with files, under the {@code file.*} settings of one scope. All loops share it. */
public final class FileSender {
    private final FileService service;
    private final MimeTypes mimeTypes;
    private final boolean sendsEtag;
    private final boolean sendsDotfiles;
    private final Variant.Policy policy;
    private final boolean takesAnyMethod;

    /** Call this while the config is being compiled, once the scope's settings are complete. */
    public FileSender(Scope scope) {
        this(scope, false);
    }

    /** @param takesAnyMethod whether methods other than GET and HEAD get the file too, rather than a 405 */
    public FileSender(Scope scope, boolean takesAnyMethod) {
        this.takesAnyMethod = takesAnyMethod;
        this.service = scope.services().shared(FileService.class, FileService::new);
        this.mimeTypes = scope.get(MimeTypes.SETTING);
        this.sendsEtag = scope.get(FileDirectives.ETAG);
        this.sendsDotfiles = scope.get(FileDirectives.DOTFILES);
        this.policy = scope.get(FileDirectives.SEND_COMPRESSED);
    }

    /**
     * Does a handler's whole job with one file, and declines if it is absent or a directory.
     *
     * @param name octets; a relative name starts at the working directory
     */
    public void send(Exchange exchange, String name) {
        if (refusesNul(exchange, name)) return;
        String absolute = FileNames.absolute(name);
        batch(exchange, (_, batch) -> {
            if (!trySend(exchange, batch, absolute, "")) exchange.next();
        });
    }

    /** As {@link #send}, for a name that was made from the request's path, and so may lead to a dotfile. */
    public void sendMapped(Exchange exchange, String name) {
        if (hides(exchange.request().target().path()) && hides(name)) exchange.next();
        else send(exchange, name);
    }

    /** Whether what a normalised path names is to be treated as absent. */
    boolean hides(String path) {
        return !sendsDotfiles && Dotfiles.areIn(path);
    }

    /** Runs {@code step} when it can look at the file system. */
    void batch(Exchange exchange, StatBatch.Step step) {
        if (refusesNul(exchange, exchange.request().target().path())) return;
        service.batches().get(exchange.loop()).join(exchange, step);
    }

    /**
     * False, with nothing done, if {@code name} is absent or a directory.
     *
     * @param indexName what the request's path lacks to name the file, or else empty
     */
    boolean trySend(Exchange exchange, StatBatch batch, String name, String indexName) {
        MimeTypes.Meaning meaning = mimeTypes.forFile(name);
        Variant.Policy allowed = meaning instanceof MimeTypes.Type ? policy : Variant.Policy.OFF;
        Variant variant = Variant.choose(allowed, exchange.request().headers(), batch, name);
        Kind kind = variant.status().kind();
        if (kind == Kind.ABSENT || kind == Kind.DIRECTORY) return false;
        if (kind == Kind.FORBIDDEN) {
            exchange.fail(forbidden());
            return true;
        }
        switch (meaning) {
            case MimeTypes.Executable executable ->
                run(
                        exchange,
                        executable,
                        new ScriptFile(exchange.request().target().path() + indexName, name, ""));
            case MimeTypes.Type type -> {
                if (takesAnyMethod || !refusesMethod(exchange)) open(exchange, variant, type);
            }
        }
        return true;
    }

    /** Runs the script that a part of the path below {@code root} names, as in {@code /a.php/b}, if there is one. */
    boolean tryScriptWithPathInfo(Exchange exchange, StatBatch batch, String root) {
        if (!mimeTypes.hasExecutables()) return false;
        String below = exchange.pathBelowMount();
        for (int slash = below.indexOf('/', 1); slash >= 0; slash = below.indexOf('/', slash + 1)) {
            if (below.charAt(slash - 1) == '/') continue; // Or each of a thousand slashes would cost a stat.
            if (hides(below.substring(0, slash))) break;
            String name = root + below.substring(0, slash);
            Kind kind = batch.stat(name).kind();
            if (kind == Kind.DIRECTORY) continue;
            if (kind != Kind.REGULAR || !(mimeTypes.forFile(name) instanceof MimeTypes.Executable executable)) break;
            String scriptName = exchange.request()
                    .target()
                    .path()
                    .substring(0, exchange.route().mountLength() + slash);
            run(exchange, executable, new ScriptFile(scriptName, name, below.substring(slash)));
            return true;
        }
        return false;
    }

    static boolean refusesMethod(Exchange exchange) {
        Request request = exchange.request();
        if (request.method().equals("GET") || request.isHead()) return false;
        exchange.respond(exchange.error(405, "method not allowed").header(ALLOW, "GET, HEAD"));
        return true;
    }

    /** Answers for a file or directory that {@code stat} found but that could not be read. */
    static void failToRead(Exchange exchange, String name, Throwable cause) {
        switch (cause) {
            case NoSuchFileException _ -> exchange.next();
            case AccessDeniedException _ -> exchange.fail(forbidden());
            case Failure failure -> exchange.fail(failure);
            default -> {
                String detail = "cannot read " + Octets.toText(name) + ": " + cause;
                exchange.fail(
                        Descriptors.areUsedUp(cause)
                                ? Failure.server(503, "Service Unavailable", detail)
                                : Failure.internal(detail));
            }
        }
    }

    private static void run(Exchange exchange, MimeTypes.Executable executable, ScriptFile script) {
        exchange.attach(script);
        executable.handler().handle(exchange);
    }

    private void open(Exchange exchange, Variant variant, MimeTypes.Type type) {
        Future<OpenFile> file = service.caches().get(exchange.loop()).open(variant.name(), variant.status());
        if (file.isDone()) respond(exchange, variant, file, type);
        else file.addListener(_ -> respond(exchange, variant, file, type));
    }

    private void respond(Exchange exchange, Variant variant, Future<OpenFile> file, MimeTypes.Type type) {
        if (!file.isSuccess()) {
            failToRead(exchange, variant.name(), file.cause());
            return;
        }
        Response response = new FileResponse(exchange, file.getNow(), variant, type.name(), sendsEtag).make();
        if (policy != Variant.Policy.OFF) AcceptEncoding.vary(response.headers());
        exchange.respond(response);
    }

    private static boolean refusesNul(Exchange exchange, String path) {
        if (path.indexOf(0) < 0) return false;
        exchange.fail(Failure.client(400, "the path holds a NUL"));
        return true;
    }

    private static Failure forbidden() {
        return Failure.client(403, "access forbidden");
    }
}
