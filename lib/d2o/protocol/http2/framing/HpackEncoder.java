package d2o.protocol.http2.framing;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.util.AsciiString;

/** Compresses the fields that one connection sends (RFC 7541). Repeats cost a byte; the rest goes without Huffman codes. */
final class HpackEncoder {
    /** A client may offer more, but each connection would hold that much. */
    private static final int MAX_TABLE_BYTES = Http2CodecUtil.DEFAULT_HEADER_TABLE_SIZE;

    private static final int NO_UPDATE = Integer.MAX_VALUE;

    private final HpackTable table = new HpackTable(MAX_TABLE_BYTES);

    /** The least capacity that the table has had since the last block, if that has changed. */
    private int leastCapacity = NO_UPDATE;

    /** Follows the client's SETTINGS_HEADER_TABLE_SIZE. */
    void limitTable(long bytes) {
        int capacity = (int) Math.min(bytes, MAX_TABLE_BYTES);
        if (capacity == table.capacity()) return;
        leastCapacity = Math.min(leastCapacity, capacity);
        table.setCapacity(capacity);
    }

    int tableCapacity() {
        return table.capacity();
    }

    /** Call it before the first field of each block. */
    void beginBlock(ByteBuf out) {
        if (leastCapacity == NO_UPDATE) return;
        // The client must evict what we did, even if the table has grown again (RFC 7541, 4.2).
        if (leastCapacity < table.capacity()) writeInteger(out, 0x20, 5, leastCapacity);
        writeInteger(out, 0x20, 5, table.capacity());
        leastCapacity = NO_UPDATE;
    }

    /** The name may be in any case. Neither it nor the value may change afterwards. */
    void encode(ByteBuf out, CharSequence name, CharSequence value) {
        int index = table.indexOf(name, value);
        if (index > 0) writeInteger(out, 0x80, 7, index);
        else writeLiteral(out, name, value);
    }

    private void writeLiteral(ByteBuf out, CharSequence name, CharSequence value) {
        AsciiString lowerName = AsciiString.of(name).toLowerCase();
        int nameIndex = HpackTable.indexOfName(lowerName);
        if (lowerName.equals(HttpHeaderNames.SET_COOKIE)) {
            // Never indexed, so that the size of a block cannot confirm a guess at it (RFC 7541, 7.1).
            writeInteger(out, 0x10, 4, nameIndex);
        } else if (table.offer(name, value)) {
            writeInteger(out, 0x40, 6, nameIndex);
        } else {
            writeInteger(out, 0x00, 4, nameIndex);
        }
        if (nameIndex == 0) writeString(out, lowerName);
        writeString(out, value);
    }

    private static void writeString(ByteBuf out, CharSequence octets) {
        writeInteger(out, 0x00, 7, octets.length());
        ByteBufUtil.writeAscii(out, octets);
    }

    /** RFC 7541, 5.1: {@code pattern} fills the bits of the first byte that come before the integer's prefix. */
    private static void writeInteger(ByteBuf out, int pattern, int prefixBits, int value) {
        int full = (1 << prefixBits) - 1;
        out.writeByte(pattern | Math.min(value, full));
        if (value < full) return;
        int rest = value - full;
        for (; rest >= 0x80; rest >>>= 7) out.writeByte(0x80 | rest);
        out.writeByte(rest);
    }
}
