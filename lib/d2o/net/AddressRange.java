package d2o.net;

import io.netty.handler.ipfilter.IpFilterRuleType;
import io.netty.handler.ipfilter.IpSubnetFilterRule;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A CIDR range of IPv4 or IPv6 addresses. */
public final class AddressRange {
    /** By family, then by where they begin. A range comes before those inside it. */
    static final Comparator<AddressRange> ORDER = Comparator.<AddressRange>comparingInt(range -> width(range.base))
            .thenComparing(range -> range.first)
            .thenComparingInt(range -> range.prefix);

    private static final Pattern CIDR = Pattern.compile("([^/]+)(?:/(\\d{1,3}))?");
    private static final int IPV6_WIDTH = 128;

    private final InetAddress base;
    private final int prefix;
    private final BigInteger first;
    private final IpSubnetFilterRule matcher;

    private AddressRange(InetAddress base, int prefix) {
        int hostBits = width(base) - prefix;
        this.base = base;
        this.prefix = prefix;
        this.first = new BigInteger(1, base.getAddress()).shiftRight(hostBits).shiftLeft(hostBits);
        this.matcher = new IpSubnetFilterRule(base, prefix, IpFilterRuleType.ACCEPT);
    }

    /** Reads {@code ADDRESS} or {@code ADDRESS/BITS}, whose host bits are ignored. Null for any other text. */
    public static @Nullable AddressRange parse(String text) {
        Matcher parts = CIDR.matcher(text);
        InetAddress base = parts.matches() ? IpAddresses.parse(parts.group(1)) : null;
        if (base == null) return null;
        if (parts.group(2) == null) return of(base);
        // The prefix of a mapped IPv4 address counts the bits of its IPv6 form.
        int mappingBits = text.contains(":") ? IPV6_WIDTH - width(base) : 0;
        int prefix = Integer.parseInt(parts.group(2)) - mappingBits;
        return prefix < 0 || prefix > width(base) ? null : new AddressRange(base, prefix);
    }

    static AddressRange of(InetAddress address) {
        return new AddressRange(address, width(address));
    }

    public boolean contains(InetAddress address) {
        return matcher.matches(new InetSocketAddress(address, 0));
    }

    boolean contains(AddressRange other) {
        return prefix <= other.prefix && contains(other.base);
    }

    private static int width(InetAddress address) {
        return address.getAddress().length * Byte.SIZE;
    }
}
