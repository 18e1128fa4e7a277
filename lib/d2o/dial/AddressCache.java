package d2o.dial;

import io.netty.channel.EventLoop;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.resolver.dns.DefaultDnsCache;
import io.netty.resolver.dns.DnsCacheEntry;
import io.netty.resolver.dns.DnsCnameCache;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a name's addresses for the smallest TTL in its chain of CNAMEs, where Netty looks only at the last record. It
 * is bounded, as scripts and CONNECT requests may ask for any name. Confined to its loop.
 */
final class AddressCache extends DefaultDnsCache {
    private static final int MAX_NAMES = 4096;
    private static final int MAX_TTL_SECONDS = 3600;

    /** A chain may be a circle. Netty follows no more than this. */
    private static final int MAX_CHAIN = 16;

    private record Cname(String target, long ttl) {}

    private final Set<String> names = new HashSet<>();
    private final Map<String, Cname> cnames = new HashMap<>();

    AddressCache() {
        super(0, MAX_TTL_SECONDS, 0);
    }

    /** Hears of each CNAME before the addresses that it leads to. It never answers, so a chain is looked up whole. */
    DnsCnameCache cnameRecorder() {
        return new DnsCnameCache() {
            @Override
            public void cache(String name, String target, long ttl, EventLoop loop) {
                if (cnames.size() >= MAX_NAMES) clear();
                cnames.put(canonical(name), new Cname(canonical(target), ttl));
            }

            @Override
            public @Nullable String get(String name) {
                return null;
            }

            @Override
            public void clear() {
                cnames.clear();
            }

            @Override
            public boolean clear(String name) {
                return cnames.remove(canonical(name)) != null;
            }
        };
    }

    @Override
    public DnsCacheEntry cache(String name, DnsRecord[] additionals, InetAddress address, long ttl, EventLoop loop) {
        if (names.add(name) && names.size() > MAX_NAMES) {
            clear();
            names.retainAll(Set.of(name));
        }
        long smallest = ttl;
        Cname next = cnames.get(canonical(name));
        for (int i = 0; next != null && i < MAX_CHAIN; i++) {
            smallest = Math.min(smallest, next.ttl());
            next = cnames.get(next.target());
        }
        return super.cache(name, additionals, address, smallest, loop);
    }

    private static String canonical(String name) {
        return (name.endsWith(".") ? name : name + ".").toLowerCase(Locale.ROOT);
    }
}
