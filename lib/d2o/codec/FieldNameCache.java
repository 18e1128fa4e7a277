package d2o.codec;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.http.Headers;
import io.netty.util.AsciiString;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Checks the names of parsed fields. Most have been seen before, and need neither that check nor an object of their own. */
public final class FieldNameCache {
    private static final int SLOT_BITS = 10;
    private static final int MAX_KEPT_LENGTH = 64;
    private static final FastThreadLocal<FieldNameCache> OF_THREAD = new FastThreadLocal<>() {
        @Override
        protected FieldNameCache initialValue() {
            return new FieldNameCache();
        }
    };

    /** Each hash has two neighbouring slots, and a new name pushes out the older of them. */
    private final @Nullable AsciiString[] slots = new AsciiString[1 << SLOT_BITS];

    private FieldNameCache() {}

    public static FieldNameCache ofThisThread() {
        return OF_THREAD.get();
    }

    /** @throws IllegalArgumentException if these bytes are no token */
    public AsciiString name(byte[] line, int start, int length) {
        if (length == 0 || length > MAX_KEPT_LENGTH) return checked(line, start, length);
        int end = start + length;
        int slot = slotOf(line, start, end);
        for (int i = slot; i < slot + 2; i++) {
            AsciiString known = slots[i];
            if (known != null && Arrays.equals(known.array(), 0, known.length(), line, start, end)) return known;
        }
        AsciiString name = checked(line, start, length);
        slots[slot + 1] = slots[slot];
        slots[slot] = name;
        return name;
    }

    /** Names of one family differ at their ends. */
    private static int slotOf(byte[] line, int start, int end) {
        int sample = (end - start) << 24 ^ line[start] << 16 ^ line[Math.max(start, end - 2)] << 8 ^ line[end - 1];
        return ((sample * 0x9e3779b9) >>> (Integer.SIZE - SLOT_BITS)) & ~1;
    }

    private static AsciiString checked(byte[] line, int start, int length) {
        AsciiString name = AsciiString.cached(new String(line, start, length, ISO_8859_1));
        if (!Headers.isValidName(name)) throw new IllegalArgumentException("the name of a header is no token");
        return name;
    }
}
