package d2o.protocol.http2.framing;

import io.netty.handler.codec.http2.Http2CodecUtil;
import org.jspecify.annotations.Nullable;

/** A stream's place in the priority tree of RFC 7540, 5.3. */
public record Priority(int parent, short weight, boolean exclusive) {
    public static final Priority DEFAULT = new Priority(0, Http2CodecUtil.DEFAULT_PRIORITY_WEIGHT, false);

    /** One of the parts that a log format can name, such as {@code .weight}; null for any other. */
    @Nullable
    public String part(String name) {
        return switch (name) {
            case ".exclusive" -> exclusive ? "1" : "0";
            case ".parent" -> Integer.toString(parent);
            case ".weight" -> Short.toString(weight);
            default -> null;
        };
    }
}
