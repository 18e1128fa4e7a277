package d2o.testing;

import java.util.Random;

/** Content that does not compress, and in which a part out of place shows. It is the same in every run. */
public final class RandomBytes {
    private RandomBytes() {}

    public static byte[] of(int length) {
        byte[] bytes = new byte[length];
        new Random(1).nextBytes(bytes);
        return bytes;
    }
}
