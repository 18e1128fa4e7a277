package d2o.handler.esi;

import static java.util.Objects.requireNonNull;

import d2o.body.InflatingBody;
import d2o.handler.esi.template.EsiException;
import d2o.handler.esi.template.TemplateNode;
import d2o.handler.esi.template.TemplateParser;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pump;
import d2o.http.SharedContent;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Parses the template of a page as it arrives, which may be for ever. That of a stored response is then kept with it. */
final class TemplateReader implements Pump.Sink {
    interface Listener {
        /** After returning false, call {@link TemplateReader#run} when there is room again. */
        boolean wantsNodes();

        void onNode(TemplateNode node);

        /** All that has arrived has been read. */
        void onPause();

        /** @param failure null if the template was whole */
        void onTemplateEnd(@Nullable Throwable failure);
    }

    private final Listener listener;
    private final ContentKind kind;
    private final long maxKeptBytes;
    private final @Nullable SharedContent stored;
    private final TemplateParser parser;
    private final Pump pump;
    private final @Nullable TextQueue compressed;
    private @Nullable List<TemplateNode> kept;
    private boolean recording;
    private long size;

    /** Takes ownership of {@code body}. */
    TemplateReader(
            Executor loop, Body body, boolean isCompressed, ContentKind kind, EsiOptions options, Listener listener) {
        this.listener = listener;
        this.kind = kind;
        this.maxKeptBytes = options.maxMarkupBytes();
        this.stored = body.shared();
        this.kept = stored == null ? null : new ArrayList<>();
        this.parser = new TemplateParser(maxKeptBytes, this::onNode);
        this.compressed = isCompressed ? new TextQueue() : null;
        this.recording = isCompressed;
        this.pump = new Pump(isCompressed ? new InflatingBody(loop, body, this::record) : body, this);
    }

    void run() {
        pump.run();
    }

    void stop() {
        pump.stop(Failure.clientLeft());
    }

    boolean sawMarkup() {
        return parser.sawMarkup();
    }

    /** The bytes so far, as they were sent. Null if they were not compressed. */
    @Nullable
    TextQueue compressed() {
        return compressed;
    }

    /** Nobody will ask for {@link #compressed} any more. */
    void stopRecording() {
        recording = false;
    }

    /** The memory of all the nodes that it has handed over. */
    long parsedBytes() {
        return parser.weight() - parser.openBytes();
    }

    /** The memory that it keeps beside the nodes that it has handed over. */
    long heldBytes() {
        return parser.openBytes() + (compressed == null ? 0 : compressed.size());
    }

    @Override
    public boolean isReady() {
        return listener.wantsNodes();
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        // Stored content that has no markup then takes no memory of its own.
        boolean isStored = stored != null && compressed == null && chunk.readableBytes() == stored.bytes().length;
        byte[] bytes = isStored ? requireNonNull(stored).bytes() : ByteBufUtil.getBytes(chunk);
        chunk.release();
        size += bytes.length;
        try {
            parser.add(bytes);
        } catch (EsiException e) {
            pump.stop(e);
            listener.onTemplateEnd(e);
        }
    }

    @Override
    public void onPause() {
        listener.onPause();
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        try {
            parser.finish();
        } catch (EsiException e) {
            listener.onTemplateEnd(e);
            return;
        }
        if (stored != null && kept != null) {
            new Template(List.copyOf(kept), size, parser.weight(), parser.sawMarkup()).keepWith(stored, kind);
        }
        listener.onTemplateEnd(null);
    }

    @Override
    public void onError(Throwable cause) {
        listener.onTemplateEnd(cause);
    }

    private void onNode(TemplateNode node) {
        if (parser.weight() > maxKeptBytes) kept = null;
        if (kept != null) kept.add(node);
        listener.onNode(node);
    }

    private void record(ByteBuf chunk) {
        if (recording && compressed != null) compressed.add(ByteBufUtil.getBytes(chunk));
    }
}
