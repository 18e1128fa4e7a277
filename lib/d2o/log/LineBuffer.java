package d2o.log;

import java.util.Arrays;

/** The bytes of a log's line, or of several, while they are put together. */
final class LineBuffer {
    private byte[] bytes = new byte[192];
    private int size;

    LineBuffer add(byte[] more) {
        makeRoom(more.length);
        System.arraycopy(more, 0, bytes, size, more.length);
        size += more.length;
        return this;
    }

    @SuppressWarnings("deprecation") // It takes the low byte of each char, which is just what octets need.
    LineBuffer add(String octets) {
        makeRoom(octets.length());
        octets.getBytes(0, octets.length(), bytes, size);
        size += octets.length();
        return this;
    }

    LineBuffer add(char octet) {
        makeRoom(1);
        bytes[size++] = (byte) octet;
        return this;
    }

    /** {@code number} must not be negative. */
    LineBuffer addDecimal(long number) {
        int digits = 1;
        for (long rest = number; rest >= 10; rest /= 10) digits++;
        makeRoom(digits);
        size += digits;
        long rest = number;
        for (int i = size - 1; i >= size - digits; i--, rest /= 10) bytes[i] = (byte) ('0' + rest % 10);
        return this;
    }

    int size() {
        return size;
    }

    /** Whether each byte from {@code start} on is marked in {@code table}. */
    boolean holdsOnly(boolean[] table, int start) {
        boolean all = true;
        for (int i = start; i < size; i++) all &= table[bytes[i] & 0xff];
        return all;
    }

    void truncate(int size) {
        this.size = size;
    }

    byte[] toArray() {
        return Arrays.copyOf(bytes, size);
    }

    private void makeRoom(int more) {
        if (size + more > bytes.length) bytes = Arrays.copyOf(bytes, 2 * (size + more));
    }
}
