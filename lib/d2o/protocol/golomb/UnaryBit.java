package d2o.protocol.golomb;

/** The bit whose run spells a quotient. It also pads the last byte, so that padding never reads as a value. */
public enum UnaryBit {
    ZEROS(0),
    ONES(1);

    final int bit;

    UnaryBit(int bit) {
        this.bit = bit;
    }
}
