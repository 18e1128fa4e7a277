package d2o.dial;

import io.netty.channel.Channel;
import io.netty.util.AttributeKey;
import io.netty.util.NetUtil;
import io.netty.util.concurrent.Future;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;

/**
 * The name that a connection was made for. Under steady requests a pooled connection never closes, so without this it
 * would stay with an address long after the name has moved. Confined to its loop.
 */
public final class ResolvedName {
    private static final AttributeKey<ResolvedName> KEY = AttributeKey.valueOf(ResolvedName.class, "name");
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(1);

    private final Resolver resolver;
    private final String host;
    private final InetAddress address;
    private long nextCheck = System.nanoTime() + CHECK_INTERVAL.toNanos();
    private boolean moved;

    private ResolvedName(Resolver resolver, String host, InetAddress address) {
        this.resolver = resolver;
        this.host = host;
        this.address = address;
    }

    static void attach(Channel channel, Resolver resolver, String host) {
        if (channel.remoteAddress() instanceof InetSocketAddress peer
                && NetUtil.createByteArrayFromIpAddressString(host) == null) {
            channel.attr(KEY).set(new ResolvedName(resolver, host, peer.getAddress()));
        }
    }

    /** Whether the name no longer leads to this connection's peer. It never waits, and a failed look-up counts as no. */
    public static boolean hasMoved(Channel channel) {
        ResolvedName name = channel.attr(KEY).get();
        return name != null && name.hasMoved();
    }

    private boolean hasMoved() {
        if (!moved && nextCheck - System.nanoTime() <= 0) {
            nextCheck = System.nanoTime() + CHECK_INTERVAL.toNanos();
            Future<List<InetAddress>> current = resolver.resolve(host);
            current.addListener(
                    _ -> moved |= current.isSuccess() && !current.getNow().contains(address));
        }
        return moved;
    }
}
