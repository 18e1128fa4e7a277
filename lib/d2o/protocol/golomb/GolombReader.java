package d2o.protocol.golomb;

import java.util.stream.LongStream;

/** Reads what a {@link GolombWriter} wrote. Any bytes will do: the set ends where the bits run out. */
public final class GolombReader {
    private final UnaryBit run;
    private final byte[] bytes;
    private long position;

    public GolombReader(UnaryBit run, byte[] bytes) {
        this.run = run;
        this.bytes = bytes;
    }

    /** Returns -1 if fewer than {@code count} bits are left. */
    public long readBits(int count) {
        if (position + count > (long) bytes.length * Byte.SIZE) return -1;
        long value = 0;
        for (int i = 0; i < count; i++, position++) {
            value = (value << 1) | ((bytes[(int) (position >> 3)] >> (7 - (position & 7))) & 1);
        }
        return value;
    }

    /** All remaining keys, in ascending order. */
    public long[] readKeys(int remainderBits) {
        LongStream.Builder keys = LongStream.builder();
        long key = -1;
        for (long gap = readGap(remainderBits); gap >= 0; gap = readGap(remainderBits)) {
            key += gap + 1;
            keys.add(key);
        }
        return keys.build().toArray();
    }

    private long readGap(int remainderBits) {
        long quotient = 0;
        long bit = readBits(1);
        for (; bit == run.bit; bit = readBits(1)) quotient++;
        long remainder = bit < 0 ? -1 : readBits(remainderBits);
        return remainder < 0 ? -1 : (quotient << remainderBits) | remainder;
    }
}
