package d2o.protocol.golomb;

import java.io.ByteArrayOutputStream;

/** Writes a set as the gaps between its keys: each a quotient in unary, then a remainder. Bytes fill from the top. */
public final class GolombWriter {
    private final UnaryBit run;
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private int pending;
    private int pendingBits;

    public GolombWriter(UnaryBit run) {
        this.run = run;
    }

    /** Writes the low {@code count} bits of {@code value}. */
    public GolombWriter writeBits(long value, int count) {
        for (int shift = count - 1; shift >= 0; shift--) writeBit((int) (value >>> shift) & 1);
        return this;
    }

    /** @param keys ascending, distinct and not negative */
    public GolombWriter writeKeys(long[] keys, int remainderBits) {
        long previous = -1;
        for (long key : keys) {
            long gap = key - previous - 1;
            for (long quotient = gap >> remainderBits; quotient > 0; quotient--) writeBit(run.bit);
            writeBit(1 - run.bit);
            writeBits(gap, remainderBits);
            previous = key;
        }
        return this;
    }

    public byte[] finish() {
        while (pendingBits != 0) writeBit(run.bit);
        return bytes.toByteArray();
    }

    private void writeBit(int bit) {
        pending = pending << 1 | bit;
        if (++pendingBits < Byte.SIZE) return;
        bytes.write(pending);
        pending = 0;
        pendingBits = 0;
    }
}
