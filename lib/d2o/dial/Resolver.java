package d2o.dial;

import d2o.loop.Loop;
import io.netty.resolver.dns.DnsNameResolver;
import io.netty.resolver.dns.DnsNameResolverBuilder;
import io.netty.resolver.dns.DnsNameResolverChannelStrategy;
import io.netty.resolver.dns.NoopAuthoritativeDnsServerCache;
import io.netty.resolver.dns.SingletonDnsServerAddressStreamProvider;
import io.netty.util.NetUtil;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/** One loop's name look-ups: the hosts file, then DNS on the loop's own sockets. */
final class Resolver {
    private final Loop loop;
    private final @Nullable InetSocketAddress nameServer;
    private final HostsFile hosts;
    private final AddressCache cache = new AddressCache();
    private final Map<String, Future<List<InetAddress>>> pending = new HashMap<>();
    private @Nullable Future<DnsNameResolver> dns;

    Resolver(Loop loop, @Nullable InetSocketAddress nameServer, HostsFile hosts) {
        this.loop = loop;
        this.hosts = hosts;
        this.nameServer = nameServer;
    }

    /** Those who ask for one name at the same time share one look-up. */
    Future<List<InetAddress>> resolve(String host) {
        InetAddress literal = NetUtil.createInetAddressFromIpAddressString(host);
        if (literal != null) return loop.eventLoop().newSucceededFuture(List.of(literal));
        Future<List<InetAddress>> shared = pending.get(host);
        if (shared != null) return shared;

        Promise<List<InetAddress>> addresses = loop.eventLoop().newPromise();
        pending.put(host, addresses);
        addresses.addListener(_ -> pending.remove(host));
        Future<DnsNameResolver> built = dns();
        built.addListener(_ -> {
            if (!built.isSuccess()) addresses.setFailure(built.cause());
            else if (hosts.isFresh()) lookUp(built.getNow(), host, addresses);
            else refreshHosts().addListener(_ -> lookUp(built.getNow(), host, addresses));
        });
        return addresses;
    }

    void close() {
        Future<DnsNameResolver> built = dns;
        if (built == null) return;
        built.addListener(_ -> {
            if (built.isSuccess()) built.getNow().close();
        });
    }

    private Future<?> refreshHosts() {
        return loop.offload(Executors.callable(hosts::refresh));
    }

    private void lookUp(DnsNameResolver dns, String host, Promise<List<InetAddress>> addresses) {
        List<InetAddress> listed = hosts.addressesOf(host, dns.resolvedAddressTypes());
        if (!listed.isEmpty()) {
            addresses.setSuccess(listed);
            return;
        }
        try {
            dns.resolveAll(host, addresses);
        } catch (IllegalArgumentException e) {
            addresses.tryFailure(e); // Not a name that DNS can carry.
        }
    }

    /** Building it reads the system's files, and so happens off the loop. */
    private Future<DnsNameResolver> dns() {
        if (dns == null || dns.cause() != null) dns = loop.offload(this::build);
        return dns;
    }

    private DnsNameResolver build() {
        hosts.refresh();
        DnsNameResolverBuilder builder = new DnsNameResolverBuilder(loop.eventLoop())
                .datagramChannelFactory(loop.platform().io().udp())
                .socketChannelFactory(loop.platform().io().tcp())
                // A fresh source port for each look-up makes answers harder to forge (RFC 5452, 9.2).
                .datagramChannelStrategy(DnsNameResolverChannelStrategy.ChannelPerResolution)
                .completeOncePreferredResolved(true)
                .resolveCache(cache)
                .cnameCache(cache.cnameRecorder())
                .hostsFileEntriesResolver((_, _) -> null)
                .authoritativeDnsServerCache(NoopAuthoritativeDnsServerCache.INSTANCE);
        if (nameServer != null) {
            builder.nameServerProvider(new SingletonDnsServerAddressStreamProvider(nameServer))
                    .searchDomains(List.of());
        }
        return builder.build();
    }
}
