package d2o.handler.esi;

import static java.util.Objects.requireNonNullElse;

import d2o.core.Exchange;
import d2o.handler.esi.template.EsiException;
import d2o.handler.esi.template.TemplateNode;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Pipe;
import d2o.http.Response;
import io.netty.buffer.ByteBuf;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Sends the parts of one page in document order, no faster than its client reads. A page whose parts come quickly
 * leaves in one piece, with its length; any other streams. Confined to its loop.
 */
final class PageSender implements TemplateReader.Listener, Pipe.Source {
    /** How long the headers wait for the parts, which decide how the page may be cached. */
    private static final Duration HEAD_DELAY = Duration.ofMillis(20);

    private static final int CHUNK_BYTES = 64 * 1024;

    // How far the template may be read ahead of the client.
    private static final int LOOKAHEAD_PARTS = 256;
    private static final int LOOKAHEAD_BYTES = 1 << 20;

    private final Exchange exchange;
    private final Response template;
    private final Renderer renderer;
    private final PageHeaders headers;
    private final long maxPlainBytes;
    private final Consumer<Response> receiver;
    private final Consumer<CompletableFuture<List<byte[]>>> addPart = this::addPart;

    /** The first part that is not done, and all that follow it. */
    private final ArrayDeque<CompletableFuture<List<byte[]>>> waiting = new ArrayDeque<>();

    private TextQueue ready = new TextQueue();
    private @Nullable TemplateReader reader;
    private @Nullable Future<?> headTimer;
    private @Nullable Pipe body;
    private @Nullable Throwable failure;

    /** About how much of the template has been read and not sent. */
    private long textBytes;

    private long parsedBytes;
    private long heldBytes;

    /** Whether the template may yet prove to have no markup, and then leaves as it came. */
    private boolean mayBePlain;

    private boolean templateEnded;
    private boolean closed;

    /** @param receiver owns the one response that it gets, unless the page is cancelled first */
    PageSender(
            Exchange exchange,
            Response template,
            Renderer renderer,
            PageHeaders headers,
            EsiOptions options,
            Consumer<Response> receiver) {
        this.exchange = exchange;
        this.template = template;
        this.renderer = renderer;
        this.headers = headers;
        this.maxPlainBytes = options.maxPageBytes();
        this.receiver = receiver;
    }

    /** For a template that has been parsed before. */
    void assemble(Template parsed) {
        textBytes = parsed.weight();
        for (TemplateNode node : parsed.nodes()) onNode(node);
        onTemplateEnd(null);
    }

    void assemble(TemplateReader reader) {
        long length = template.body().length();
        this.reader = reader;
        this.mayBePlain = length >= 0 && length <= maxPlainBytes;
        if (closed) reader.stop();
        else reader.run();
    }

    /** The receiver hears nothing more. Once it has the response, it closes the body instead. */
    void cancel() {
        if (body == null) close();
    }

    /** The exchange has ended. A script may still be waiting for the response, or reading it. */
    void abandon() {
        boolean isAwaited = body == null && !closed;
        close();
        if (isAwaited) receiver.accept(Response.unanswered(503, "the request has ended"));
    }

    private void close() {
        if (closed) return;
        closed = true;
        if (headTimer != null) headTimer.cancel(false);
        if (reader != null) reader.stop();
        renderer.close();
        exchange.memory().hold(-heldBytes);
        if (body != null && !body.isEnded()) body.fail(Failure.clientLeft());
    }

    // From the template.

    @Override
    public boolean wantsNodes() {
        updateCounts();
        return mayBePlain
                || (failure == null
                        && waiting.size() < LOOKAHEAD_PARTS
                        && Math.max(textBytes, ready.size()) < LOOKAHEAD_BYTES);
    }

    @Override
    public void onNode(TemplateNode node) {
        if (closed || failure != null) return;
        renderer.render(node, addPart);
    }

    @Override
    public void onPause() {
        advance();
    }

    @Override
    public void onTemplateEnd(@Nullable Throwable cause) {
        templateEnded = true;
        if (cause != null) addPart(CompletableFuture.failedFuture(cause));
        mayBePlain &= cause == null;
        advance();
    }

    // From the client.

    @Override
    public void demand() {
        resume();
    }

    @Override
    public void closed(@Nullable Throwable cause) {
        close();
    }

    private void addPart(CompletableFuture<List<byte[]>> part) {
        waiting.add(part);
        if (part.isDone()) collect();
        else part.whenComplete((_, _) -> resume());
    }

    private void collect() {
        while (failure == null && !waiting.isEmpty() && waiting.getFirst().isDone()) {
            CompletableFuture<List<byte[]>> part = waiting.removeFirst();
            if (part.isCompletedExceptionally()) failure = Renderer.causeOf(part.exceptionNow());
            else part.resultNow().forEach(ready::add);
        }
    }

    private void resume() {
        advance();
        if (reader != null && !templateEnded) reader.run();
    }

    private void advance() {
        if (closed) return;
        collect();
        updateCounts();
        if (body != null) {
            if (body.hasDemand()) send(body);
        } else if (isWhole() || failure != null) {
            respond();
        } else if (!mayBePlain && headTimer == null) {
            headTimer = exchange.loop().schedule(HEAD_DELAY, this::respond);
        }
    }

    private boolean isWhole() {
        return templateEnded && waiting.isEmpty() && failure == null;
    }

    private void respond() {
        if (headTimer != null) headTimer.cancel(false);
        if (mayBePlain && reader != null) ready = requireNonNullElse(reader.compressed(), ready);
        Pipe pipe = new Pipe(isWhole() ? ready.size() : Body.UNKNOWN_LENGTH, this);
        body = pipe;
        send(pipe);
        receiver.accept(
                mayBePlain
                        ? template.withBody(pipe)
                        : new Response(template.status(), headers.finish(isWhole()), pipe));
    }

    private void send(Pipe pipe) {
        if (ready.size() > 0) {
            ByteBuf chunk = ready.take(exchange.loop().allocator(), CHUNK_BYTES);
            textBytes = Math.max(0, textBytes - chunk.readableBytes());
            pipe.write(chunk);
        }
        if (ready.size() > 0) return;
        if (failure != null) pipe.fail(describe(failure));
        else if (isWhole()) pipe.end(null);
    }

    private static Failure describe(Throwable cause) {
        if (cause instanceof Failure known) return known;
        if (cause instanceof RuntimeException && !(cause instanceof EsiException)) return Failure.of(cause);
        return Failure.upstream(502, "Bad Gateway", "ESI: " + cause.getMessage());
    }

    private void updateCounts() {
        if (closed) return;
        long held = 0;
        if (reader != null) {
            textBytes += reader.parsedBytes() - parsedBytes;
            parsedBytes = reader.parsedBytes();
            boolean isTooLong = textBytes > maxPlainBytes
                    || (textBytes > LOOKAHEAD_BYTES && exchange.loop().memory().isTight());
            mayBePlain &= !reader.sawMarkup() && !isTooLong;
            if (!mayBePlain) reader.stopRecording();
            held = reader.heldBytes();
        }
        // Tags, and text that is not rendered, are never sent.
        if (waiting.isEmpty()) textBytes = Math.min(textBytes, ready.size());
        held += textBytes;
        exchange.memory().hold(held - heldBytes);
        heldBytes = held;
    }
}
