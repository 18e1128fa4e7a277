package d2o.handler.proxy;

import d2o.config.Node;
import d2o.net.AddressRange;
import d2o.net.IpAddresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Where CONNECT may lead. The first rule that matches an address decides, and without one it is refused. */
final class DestinationRules implements Predicate<InetSocketAddress> {
    private static final Pattern RULE = Pattern.compile("(?<sign>[+-])"
            + "(\\*|(?<subnet>(?<address>[\\d.]+|\\[[^\\]]+\\])(/\\d{1,3})?))"
            + "(:(\\*|(?<low>\\d{1,5})(-(?<high>\\d{1,5}))?))?");
    private static final int MAX_PORT = 65_535;

    /** @param subnet null for any address */
    private record Rule(boolean allows, @Nullable AddressRange subnet, int lowPort, int highPort) {
        boolean matches(InetSocketAddress address) {
            return address.getPort() >= lowPort
                    && address.getPort() <= highPort
                    && (subnet == null || subnet.contains(address.getAddress()));
        }
    }

    private final List<Rule> rules;

    DestinationRules(Node node) {
        this.rules = node.oneOrMany().stream().map(DestinationRules::rule).toList();
    }

    @Override
    public boolean test(InetSocketAddress address) {
        // A connection to 0.0.0.0 or :: reaches this machine, past a rule against loopback.
        if (address.getAddress().isAnyLocalAddress()) return false;
        for (Rule rule : rules) {
            if (rule.matches(address)) return rule.allows();
        }
        return false;
    }

    private static Rule rule(Node node) {
        Matcher parts = RULE.matcher(node.text());
        if (!parts.matches()) throw node.expected("a rule such as \"+*:443\", \"-10.0.0.0/8\" or \"+[::1]:8000-8999\"");
        boolean anyPort = parts.group("low") == null;
        int low = number(parts, "low", 0);
        int high = number(parts, "high", anyPort ? MAX_PORT : low);
        if (low > high || high > MAX_PORT) throw node.expected("ports up to " + MAX_PORT + ", the lower one first");
        return new Rule(parts.group("sign").equals("+"), subnet(node, parts), low, high);
    }

    private static @Nullable AddressRange subnet(Node node, Matcher parts) {
        if (parts.group("address") == null) return null;
        InetAddress address = IpAddresses.parse(parts.group("address"));
        if (address == null) throw node.error("\"" + parts.group("address") + "\" is not an IP address");
        AddressRange subnet = AddressRange.parse(parts.group("subnet"));
        if (subnet != null) return subnet;
        throw node.expected("a prefix of at most " + address.getAddress().length * Byte.SIZE + " bits");
    }

    private static int number(Matcher parts, String group, int absent) {
        return parts.group(group) == null ? absent : Integer.parseInt(parts.group(group));
    }
}
