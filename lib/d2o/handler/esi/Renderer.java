package d2o.handler.esi;

import static d2o.handler.esi.template.EsiException.quote;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.handler.esi.FragmentFetch.Fragment;
import d2o.handler.esi.template.EsiException;
import d2o.handler.esi.template.IncludeReference;
import d2o.handler.esi.template.Interpolation;
import d2o.handler.esi.template.TemplateNode;
import d2o.handler.esi.template.Variables;
import d2o.http.Headers;
import d2o.http.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Turns the nodes of one page into its parts, and starts their includes side by side. A part is the future of some
 * text, as arrays that nobody may modify. Confined to the page's loop, on which all its futures complete.
 */
final class Renderer {
    /** A template that is full of mistakes must not flood the log. */
    private static final int MAX_WARNINGS = 20;

    private static final String HIDDEN_COOKIES = "HTTP_COOKIE is empty, as the template has no Surrogate-Control: "
            + "content=\"ESI/1.0\"; send that, or pass cookies: true if no visitor's text can reach the template";

    /** The template, or a fragment that has markup. */
    private record Document(DocumentSource source, Variables variables, int depth) {}

    private final Exchange exchange;
    private final Request request;
    private final EsiOptions options;
    private final Function<DocumentSource, Fetcher> fetchers;
    private final PageHeaders pageHeaders;
    private final Document top;
    private final List<FragmentFetch> fetches = new ArrayList<>();
    private @Nullable Headers ownHeaders;
    private long includes;
    private long spentBytes;
    private long heldBytes;
    private int warnings;
    private boolean warnedOfCookies;
    private boolean closed;

    Renderer(
            Exchange exchange,
            Request request,
            ContentKind kind,
            EsiOptions options,
            Function<DocumentSource, Fetcher> fetchers,
            PageHeaders pageHeaders) {
        this.exchange = exchange;
        this.request = request;
        this.options = options;
        this.fetchers = fetchers;
        this.pageHeaders = pageHeaders;
        this.top = document(new DocumentSource(exchange.host().urlOf(request), DocumentSource.Trust.OWN), kind, 0);
    }

    /** Gives {@code parts} those of a node of the template, in order and without waiting for any. */
    void render(TemplateNode node, Consumer<CompletableFuture<List<byte[]>>> parts) {
        render(node, top, parts);
    }

    /** Stops every include that is under way, and starts no more. */
    void close() {
        closed = true;
        fetches.forEach(FragmentFetch::cancel);
        fetches.clear();
        exchange.memory().hold(-heldBytes);
        heldBytes = 0;
    }

    static Throwable causeOf(Throwable failure) {
        return failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
    }

    private void render(TemplateNode node, Document document, Consumer<CompletableFuture<List<byte[]>>> parts) {
        switch (node) {
            case TemplateNode.Text text -> parts.accept(completedFuture(List.of(text.bytes())));
            case TemplateNode.Vars vars -> parts.accept(expand(vars.text(), document));
            case TemplateNode.Include include -> parts.accept(include(include, document));
            case TemplateNode.Try block ->
                parts.accept(recover(whole(block.attempt(), document), () -> whole(block.except(), document)));
            case TemplateNode.Choose choice ->
                choose(choice, document).forEach(child -> render(child, document, parts));
            case TemplateNode.Warning warning -> warn(warning.message());
        }
    }

    /** The nodes as one part, which fails with the first of them that does. */
    private CompletableFuture<List<byte[]>> whole(List<TemplateNode> nodes, Document document) {
        if (nodes.size() == 1 && nodes.getFirst() instanceof TemplateNode.Text(byte[] text))
            return completedFuture(List.of(text));
        List<CompletableFuture<List<byte[]>>> parts = new ArrayList<>(nodes.size());
        for (TemplateNode node : nodes) render(node, document, parts::add);
        if (parts.size() == 1) return parts.getFirst();
        CompletableFuture<List<byte[]>> all = completedFuture(new ArrayList<>());
        for (CompletableFuture<List<byte[]>> part : parts) {
            all = all.thenCompose(text -> part.thenApply(more -> {
                text.addAll(more);
                return text;
            }));
        }
        return all;
    }

    private CompletableFuture<List<byte[]>> expand(Interpolation text, Document document) {
        byte[] bytes = text.inHtml(document.variables(), options.maxPageBytes() - spentBytes)
                .getBytes(ISO_8859_1);
        try {
            spend(bytes.length, bytes.length);
            return completedFuture(List.of(bytes));
        } catch (EsiException e) {
            return failedFuture(e);
        }
    }

    private static List<TemplateNode> choose(TemplateNode.Choose choice, Document document) {
        for (TemplateNode.When branch : choice.branches()) {
            if (branch.test().isTrue(document.variables())) return branch.content();
        }
        return choice.otherwise();
    }

    private CompletableFuture<List<byte[]>> include(TemplateNode.Include include, Document document) {
        CompletableFuture<List<byte[]>> part = fragment(include.src(), document);
        IncludeReference alt = include.alt();
        if (alt != null) part = recover(part, () -> fragment(alt, document));
        return include.continueOnError() ? recover(part, () -> completedFuture(List.of())) : part;
    }

    private CompletableFuture<List<byte[]>> recover(
            CompletableFuture<List<byte[]>> part, Supplier<CompletableFuture<List<byte[]>>> fallback) {
        return part.exceptionallyCompose(failure -> {
            if (!(causeOf(failure) instanceof EsiException cause)) return failedFuture(failure);
            warn(String.valueOf(cause.getMessage()));
            pageHeaders.noteFallback();
            return fallback.get();
        });
    }

    private CompletableFuture<List<byte[]>> fragment(IncludeReference reference, Document parent) {
        CompletableFuture<List<byte[]>> part;
        try {
            DocumentSource source = admit(reference, parent);
            CompletableFuture<Fragment> fetched = fetch(source);
            part = hasSucceeded(fetched)
                    ? nest(fetched.resultNow(), source, parent)
                    : fetched.thenCompose(fragment -> nest(fragment, source, parent));
            if (hasSucceeded(part)) return part;
        } catch (EsiException e) {
            part = failedFuture(e);
        }
        return part.exceptionallyCompose(failure -> failedFuture(
                causeOf(failure) instanceof EsiException cause
                        ? new EsiException("cannot include " + quote(reference.text()) + ": " + cause.getMessage())
                        : failure));
    }

    /** A hit is there at once, and is spared the cost of a callback. */
    private static boolean hasSucceeded(CompletableFuture<?> future) {
        return future.isDone() && !future.isCompletedExceptionally();
    }

    private DocumentSource admit(IncludeReference reference, Document parent) {
        if (closed) throw new EsiException("the page has ended");
        if (reference.text().isEmpty()) throw new EsiException("it has no src");
        if (parent.depth() >= options.maxDepth()) {
            throw new EsiException("includes nest past the max_depth of " + options.maxDepth());
        }
        if (++includes > options.maxIncludes()) throw overLimit("max_includes", options.maxIncludes());
        return parent.source().resolve(reference, parent.variables(), options);
    }

    private CompletableFuture<Fragment> fetch(DocumentSource source) {
        Request fragment = EsiRequests.forFragment(request, source, headersFor(source.trust()));
        FragmentFetch fetch = new FragmentFetch(exchange, options, fetchers.apply(source), fragment);
        fetch.start();
        if (closed) fetch.cancel();
        else if (!fetch.result.isDone()) fetches.add(fetch);
        return fetch.result;
    }

    private Headers headersFor(DocumentSource.Trust trust) {
        if (trust != DocumentSource.Trust.OWN) return EsiRequests.fragmentHeaders(request, trust);
        if (ownHeaders == null) ownHeaders = EsiRequests.fragmentHeaders(request, trust);
        return ownHeaders;
    }

    private CompletableFuture<List<byte[]>> nest(Fragment fragment, DocumentSource source, Document parent) {
        spend(fragment.content().size(), fragment.content().weight());
        pageHeaders.noteFragment(fragment.headers());
        return whole(fragment.content().nodes(), document(source, fragment.kind(), parent.depth() + 1));
    }

    /** Markup that can read a cookie can send it elsewhere, or show it to a script. */
    private Document document(DocumentSource source, ContentKind kind, int depth) {
        Runnable onHiddenCookie = null;
        if (source.trust() == DocumentSource.Trust.ANONYMOUS) {
            onHiddenCookie = () -> warnOfCookies(
                    "HTTP_COOKIE is empty in the markup of " + source.url().origin() + ", which is not in credentials");
        } else if (kind != ContentKind.DECLARED_TEMPLATE && !options.cookies()) {
            onHiddenCookie = () -> warnOfCookies(HIDDEN_COOKIES);
        }
        return new Document(source, new Variables(request, onHiddenCookie), depth);
    }

    /** @param memory what the bytes take until the page ends */
    private void spend(long bytes, long memory) {
        spentBytes += bytes;
        if (spentBytes > options.maxPageBytes()) throw overLimit("max_page_bytes", options.maxPageBytes());
        if (closed) return;
        heldBytes += memory;
        exchange.memory().hold(memory);
    }

    private static EsiException overLimit(String option, long limit) {
        return new EsiException("the page is over its " + option + " of " + limit);
    }

    private void warnOfCookies(String message) {
        if (!warnedOfCookies) warn(message);
        warnedOfCookies = true;
    }

    private void warn(String message) {
        if (closed || warnings > MAX_WARNINGS) return;
        exchange.logError(
                "ESI: " + (++warnings > MAX_WARNINGS ? "more problems of this page are not logged" : message));
    }
}
