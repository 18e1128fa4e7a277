package d2o.filter.compress;

import d2o.http.Body;
import d2o.http.Headers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.io.ByteArrayOutputStream;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Keeps a copy of what it yields, and hands that over if it has been read to its end. */
final class RecordedBody implements Body {
    private final Body source;
    private final Meter meter;
    private final Consumer<byte[]> whenWhole;
    private final ByteArrayOutputStream copy = new ByteArrayOutputStream();

    /** Takes ownership of {@code source}. */
    RecordedBody(Body source, Meter meter, Consumer<byte[]> whenWhole) {
        this.source = source;
        this.meter = meter;
        this.whenWhole = whenWhole;
    }

    @Override
    public long length() {
        return source.length();
    }

    @Override
    public void read(Receiver receiver) {
        source.read(new ForwardingReceiver(receiver) {
            @Override
            public void onChunk(ByteBuf chunk) {
                copy.writeBytes(ByteBufUtil.getBytes(chunk));
                meter.hold(chunk.readableBytes());
                receiver.onChunk(chunk);
            }

            @Override
            public void onEnd(@Nullable Headers trailers) {
                whenWhole.accept(copy.toByteArray());
                receiver.onEnd(trailers);
            }
        });
    }

    @Override
    public void close(@Nullable Throwable cause) {
        source.close(cause);
    }
}
