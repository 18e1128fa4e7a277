package d2o.filter.compress;

import com.aayushatharva.brotli4j.Brotli4jLoader;
import com.aayushatharva.brotli4j.encoder.BrotliOutputStream;
import com.aayushatharva.brotli4j.encoder.Encoder.Parameters;
import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdOutputStreamNoFinalizer;
import com.github.luben.zstd.util.Native;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Locale;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/** The content codings, most preferred first. */
enum ContentCoding {
    BR(1, 4, 11, 1024),
    ZSTD(3, 6, 22, 2048),
    GZIP(1, 6, 9, 256);

    /** A window of 512 KiB, where the libraries would take up to 128 MiB for every response in progress. */
    private static final int WINDOW_BITS = 19;

    private static final int GZIP_BUFFER_BYTES = 4096;

    final int defaultQuality;

    /** Above this, compressing a chunk takes too long for an event loop. */
    final int maxQuickQuality;

    final int maxQuality;

    /** The native memory of one encoder at its default quality, roughly. */
    final int encoderBytes;

    ContentCoding(int defaultQuality, int maxQuickQuality, int maxQuality, int encoderKibibytes) {
        this.encoderBytes = encoderKibibytes * 1024;
        this.defaultQuality = defaultQuality;
        this.maxQuickQuality = maxQuickQuality;
        this.maxQuality = maxQuality;
    }

    String token() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** Loads the native library. Returns why that failed, or null. */
    @Nullable
    Throwable load() {
        try {
            if (this == ZSTD) Native.load();
            return this == BR ? Brotli4jLoader.getUnavailabilityCause() : null;
        } catch (LinkageError e) {
            return e;
        }
    }

    /** The stream holds native memory until it is closed. Its {@code flush} makes all input so far decodable. */
    OutputStream encoder(OutputStream out, int quality) throws IOException {
        return switch (this) {
            case BR -> new BrotliOutputStream(out, Parameters.create(quality, WINDOW_BITS));
            case ZSTD ->
                new ZstdOutputStreamNoFinalizer(out, RecyclingBufferPool.INSTANCE, quality).setWindowLog(WINDOW_BITS);
            case GZIP -> new Gzip(out, quality);
        };
    }

    private static final class Gzip extends GZIPOutputStream {
        Gzip(OutputStream out, int quality) throws IOException {
            super(out, GZIP_BUFFER_BYTES, true);
            def.setLevel(quality);
        }
    }
}
