package d2o.net;

import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The peers that are believed when they speak for a client.
 *
 * @param unix whether those on a Unix socket are
 */
public record TrustedProxies(AddressSet addresses, boolean unix) {
    public static final TrustedProxies NONE = new TrustedProxies(new AddressSet(), false);

    private static final Pattern WITH_PORT = Pattern.compile("(\\[.+]|[^:]+):\\d+");

    /** @param peer empty on a Unix socket */
    public boolean trusts(String peer) {
        return peer.isEmpty() ? unix : trusts(IpAddresses.parse(peer));
    }

    /**
     * Each proxy appends its own peer, so the list is good from its end up to the first address that is not trusted.
     *
     * @param peer empty on a Unix socket
     */
    public String client(String peer, String forwardedFor) {
        if (!trusts(peer)) return peer;
        String client = peer;
        for (String item : Arrays.asList(forwardedFor.split(",")).reversed()) {
            String hop = item.strip();
            if (hop.isEmpty()) continue;
            Matcher withPort = WITH_PORT.matcher(hop);
            InetAddress address = IpAddresses.parse(withPort.matches() ? withPort.group(1) : hop);
            client = address == null ? hop : NetUtil.toAddressString(address);
            if (!trusts(address)) break;
        }
        return client;
    }

    private boolean trusts(@Nullable InetAddress address) {
        return address != null && addresses.contains(address);
    }
}
