package d2o.server.connection;

import d2o.protocol.Protocols;
import io.netty.channel.Channel;
import java.time.Duration;

/** A connection as the server's limits and its shutdown see it, over TCP or QUIC. Confined to its loop. */
public abstract class TrackedConnection {
    private boolean served;
    private boolean draining;

    protected abstract Channel channel();

    protected abstract ConnectionRouting routing();

    /** Closes now. */
    protected abstract void abort();

    /** Its protocol has taken over. */
    public final void onServed() {
        served = true;
        followReload();
    }

    /**
     * Moves to the config that is now in force, or drains if that would not have let this client in. A connection
     * that is still in its handshake does so afterwards.
     */
    final void followReload() {
        if (served && !routing().tryToFollow() && !draining) drain();
    }

    final boolean isIdleLongerThan(Duration age) {
        return served && !draining && Protocols.idleTime(channel()).compareTo(age) > 0;
    }

    public final boolean isDraining() {
        return draining;
    }

    /** Closes once the open requests have finished. */
    public final void drain() {
        draining = true;
        if (served) Protocols.drain(channel());
        else abort();
    }
}
