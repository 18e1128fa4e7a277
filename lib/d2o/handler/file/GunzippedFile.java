package d2o.handler.file;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Octets;
import d2o.loop.Loop;
import io.netty.buffer.Unpooled;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** The content of a gzipped file, inflated off the loop a chunk at a time. */
final class GunzippedFile implements Body {
    private static final int CHUNK_BYTES = 64 * 1024;

    private final Loop loop;
    private final String name;
    private @Nullable InputStream stream;
    private boolean reading;
    private boolean closed;

    GunzippedFile(Loop loop, String name) {
        this.loop = loop;
        this.name = name;
    }

    @Override
    public long length() {
        return UNKNOWN_LENGTH;
    }

    @Override
    public void read(Receiver receiver) {
        if (closed) return;
        reading = true;
        Future<byte[]> chunk = loop.offload(this::inflate);
        chunk.addListener(_ -> {
            reading = false;
            if (closed) closeStream();
            else if (!chunk.isSuccess()) receiver.onError(failure(chunk.cause()));
            else if (chunk.getNow().length == 0) receiver.onEnd(null);
            else receiver.onChunk(Unpooled.wrappedBuffer(chunk.getNow()));
        });
    }

    /** Its buffer for input, and zlib's window. */
    @Override
    public void reportTo(Meter meter) {
        meter.hold(2L * CHUNK_BYTES);
    }

    @Override
    public void close(@Nullable Throwable cause) {
        closed = true;
        if (!reading) closeStream();
    }

    private byte[] inflate() throws IOException {
        if (stream == null) {
            // In two steps, so that the file gets closed even if it turns out not to be gzip.
            stream = Files.newInputStream(FileNames.toPath(name));
            stream = new GZIPInputStream(stream, CHUNK_BYTES);
        }
        return stream.readNBytes(CHUNK_BYTES);
    }

    private void closeStream() {
        try {
            if (stream != null) stream.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Failure failure(Throwable cause) {
        return Failure.internal("cannot inflate " + Octets.toText(name) + ": " + cause.getMessage());
    }
}
