package d2o.server.connection;

import d2o.core.Connection.Address;
import d2o.core.CoreSettings;
import d2o.core.settings.Settings;
import d2o.loop.Platform;
import d2o.net.IpAddresses;
import io.netty.channel.Channel;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** {@code max-connections-per-address}. All loops share it, and its counts outlast a reload. */
public final class AddressLimit {
    private static final Duration REPORT_INTERVAL = Duration.ofSeconds(10);

    private final Platform platform;

    /** Only clients with an open connection have an entry, so {@code max-connections} bounds it. */
    private final ConcurrentMap<ByteBuffer, Integer> open = new ConcurrentHashMap<>();

    private final AtomicLong nextReport = new AtomicLong(System.nanoTime());
    private volatile Settings global = Settings.DEFAULTS;
    private volatile int limit;

    AddressLimit(Platform platform) {
        this.platform = platform;
    }

    void switchTo(Settings global, int maxConnections) {
        int configured = global.get(ClientAddressDirectives.MAX_CONNECTIONS);
        this.global = global;
        this.limit = global.isSet(ClientAddressDirectives.MAX_CONNECTIONS)
                ? configured
                : Math.min(configured, Math.ceilDiv(maxConnections, 2));
    }

    /**
     * Counts a connection until it closes. If this returns false, the caller must close it.
     *
     * @param peer null on a Unix socket. It must be validated, or a forger could use up somebody else's share.
     */
    public boolean admits(Channel channel, @Nullable Address peer) {
        int most = limit;
        InetAddress address = peer == null || most == 0 ? null : IpAddresses.parse(peer.host());
        if (address == null || isExempt(address)) return true;
        ByteBuffer client = networkOf(address);
        if (open.merge(client, 1, Integer::sum) > most) {
            release(client);
            report(address, most);
            return false;
        }
        channel.closeFuture().addListener(_ -> release(client));
        return true;
    }

    /** An IPv6 host has a whole /64 to choose its addresses from. */
    private static ByteBuffer networkOf(InetAddress address) {
        byte[] bytes = address.getAddress();
        return ByteBuffer.wrap(bytes, 0, Math.min(bytes.length, Long.BYTES));
    }

    private boolean isExempt(InetAddress address) {
        return global.get(ClientAddressDirectives.EXEMPT).contains(address)
                || global.get(CoreSettings.TRUSTED_PROXIES).addresses().contains(address);
    }

    private void release(ByteBuffer client) {
        open.computeIfPresent(client, (_, count) -> count == 1 ? null : count - 1);
    }

    private void report(InetAddress address, int most) {
        platform.counters().named("connections.address-refused").increment();
        long now = System.nanoTime();
        long due = nextReport.get();
        if (now - due < 0 || !nextReport.compareAndSet(due, now + REPORT_INTERVAL.toNanos())) return;
        platform.errorLog()
                .log(
                        "refusing connections from %s, which has %d open (max-connections-per-address); if it is a proxy, list it in trusted-proxies"
                                .formatted(NetUtil.toAddressString(address), most));
    }
}
