package d2o.server.listen;

import java.net.SocketAddress;

/** What listens at one endpoint. It is bound once made, and clients wait until {@link #setAccepting}. */
public interface BoundListener {
    CurrentListenerConfig currentConfig();

    SocketAddress address();

    String url();

    void setAccepting(boolean accepting);

    void close();
}
