package d2o.ruby.stock;

/** What a method does with its IO. */
enum IoOperation {
    READ,
    READ_NONBLOCK,
    /** Reads from the descriptor itself and not through its channel, as {@code sysread} and {@code recvfrom} do. */
    RECEIVE,
    ACCEPT,
    WRITE,
    WRITE_NONBLOCK,
    CLOSE,
    CLOSE_WRITE;

    boolean isOnWriteSide() {
        return this == WRITE || this == WRITE_NONBLOCK || this == CLOSE_WRITE;
    }

    boolean isClosing() {
        return this == CLOSE || this == CLOSE_WRITE;
    }
}
