package d2o.body;

/**
 * Estimates the heap that a script needs to parse some text. That depends on the number of values far more than on the
 * length: {@code [{},{},...]} takes over fifty times its size.
 */
public final class ParseCost {
    /** A Hash, an element, or a pair of a form. */
    private static final int CONTAINER_BYTES = 160;

    /** A short String with its place in an Array. */
    private static final int VALUE_BYTES = 64;

    private static final int[] BY_BYTE = new int[256];

    static {
        "{<&".chars().forEach(opener -> BY_BYTE[opener] = CONTAINER_BYTES);
        "[,:;=\n\t ".chars().forEach(separator -> BY_BYTE[separator] = VALUE_BYTES);
    }

    private ParseCost() {}

    public static long of(byte[] bytes, int offset, int length) {
        long cost = length;
        int last = 0;
        for (int i = offset; i < offset + length; i++) {
            int current = bytes[i] & 0xff;
            // Indentation makes no values.
            if (current != ' ' || BY_BYTE[last] == 0) cost += BY_BYTE[current];
            last = current;
        }
        return cost;
    }
}
