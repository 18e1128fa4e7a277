package d2o.ruby.body;

import d2o.http.Body;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jruby.RubyString;

/**
 * Checks a streamed body against its {@code content-length}. In mruby {@code String#size} counts bytes, so scripts
 * declare a length that counts characters here, and that would cut their text short.
 */
public final class DeclaredLength {
    private static final byte[] NOTHING = {};

    private long length;
    private long bytes;
    private long characters;
    private byte[] withheld = NOTHING;

    /** @param length negative if none was declared */
    public DeclaredLength(long length) {
        this.length = length;
    }

    /** Counts a chunk. True at most once, after which the length is void. */
    public boolean provesToCountCharacters(RubyString chunk) {
        if (length < 0) return false;
        bytes += chunk.size();
        characters += chunk.strLength();
        if (bytes <= length || characters > length) return false;
        length = Body.UNKNOWN_LENGTH;
        return true;
    }

    /** Withholds the last byte of a body that looks complete while more characters may follow. */
    public byte[] sendable(byte[] chunk) {
        byte[] all = withheld.length == 0
                ? chunk
                : ByteBuffer.allocate(1 + chunk.length)
                        .put(takeWithheld())
                        .put(chunk)
                        .array();
        if (bytes != length || characters == bytes) return all;
        withheld = new byte[] {all[all.length - 1]};
        return Arrays.copyOf(all, all.length - 1);
    }

    public byte[] takeWithheld() {
        byte[] taken = withheld;
        withheld = NOTHING;
        return taken;
    }
}
