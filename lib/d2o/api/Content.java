package d2o.api;

import d2o.http.Body;
import d2o.loop.Loop;
import java.io.ByteArrayInputStream;
import java.io.InputStream;

/** The body of a message, which the program sees as a stream and the loops as a {@link Body}. */
sealed interface Content {
    long length();

    InputStream stream();

    /** The caller owns the result. */
    Body toBody(Loop loop, HandlerThreads threads);

    /** Can be sent any number of times. */
    final class Bytes implements Content {
        static final Content NONE = new Bytes(new byte[0]);

        private final byte[] bytes;

        /** Takes ownership of {@code bytes}. */
        Bytes(byte[] bytes) {
            this.bytes = bytes;
        }

        @Override
        public long length() {
            return bytes.length;
        }

        @Override
        public InputStream stream() {
            return new ByteArrayInputStream(bytes);
        }

        @Override
        public Body toBody(Loop loop, HandlerThreads threads) {
            return bytes.length == 0 ? Body.EMPTY : Body.of(bytes);
        }
    }

    record Streamed(InputStream stream, long length) implements Content {
        @Override
        public Body toBody(Loop loop, HandlerThreads threads) {
            return StreamSource.bodyOf(this, loop, threads);
        }
    }
}
