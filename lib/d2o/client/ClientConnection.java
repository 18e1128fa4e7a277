package d2o.client;

import io.netty.util.concurrent.Future;

/** A connection as its pool sees it. It tells the pool when it has room again. */
interface ClientConnection {
    /** How many calls it can carry at once. */
    int capacity();

    /** Whether it can take a call now. */
    boolean hasRoom();

    /** Whether the backend could have decided to close it before it saw the next request. */
    boolean isUsed();

    int activeCalls();

    /** Gives the call a stream. Only while there is room. */
    void open(ClientCall call);

    Future<?> closeFuture();

    void close();
}
