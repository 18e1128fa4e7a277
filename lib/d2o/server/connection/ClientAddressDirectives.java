package d2o.server.connection;

import static d2o.config.Level.GLOBAL;
import static java.util.Objects.requireNonNull;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.core.CoreSettings;
import d2o.core.settings.Setting;
import d2o.net.AddressRange;
import d2o.net.AddressSet;
import d2o.net.TrustedProxies;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The directives that treat clients by their addresses. */
public final class ClientAddressDirectives {
    private static final List<AddressRange> LOOPBACK = ranges("127.0.0.0/8", "::1");
    private static final Map<String, List<AddressRange>> NAMED = Map.of(
            "loopback", LOOPBACK, "private", ranges("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"));

    static final Setting<Integer> MAX_CONNECTIONS = Setting.withDefault(4096);
    static final Setting<AddressSet> EXEMPT = Setting.withDefault(new AddressSet(LOOPBACK));

    public static final Feature FEATURE = Feature.of(
            "Client addresses",
            Directive.named("trusted-proxies")
                    .at(GLOBAL)
                    .doc("The peers that may [speak for a client](proxy.md#who-the-client-is) with `x-forwarded-for`"
                            + " and its kind: addresses, CIDR ranges, and the words `loopback`, `private` and `unix`."
                            + " From any other peer those headers are dropped. Default: none.")
                    .example("trusted-proxies: [loopback, 192.0.2.0/24]")
                    .sets(CoreSettings.TRUSTED_PROXIES, ClientAddressDirectives::trustedProxies),
            Directive.named("max-connections-per-address")
                    .at(GLOBAL)
                    .doc("How many connections one IPv4 address or one IPv6 /64 may have open, over TCP and QUIC"
                            + " together. Further ones are closed at once. `trusted-proxies` have no limit. 0 sets"
                            + " none at all. Default: 4096, or half of `max-connections` if that is less.")
                    .example("max-connections-per-address: 256")
                    .sets(MAX_CONNECTIONS, node -> node.intAtLeast(0)),
            Directive.named("max-connections-per-address.exempt")
                    .at(GLOBAL)
                    .doc("Clients that `max-connections-per-address` does not apply to: addresses, CIDR ranges, and"
                            + " the words `loopback` and `private`. Default: `[loopback]`.")
                    .example("max-connections-per-address.exempt: [loopback, 198.51.100.7]")
                    .sets(EXEMPT, node -> set(node.oneOrMany(), "an address, a CIDR range, loopback or private")));

    private ClientAddressDirectives() {}

    private static TrustedProxies trustedProxies(Node node) {
        List<Node> items = node.oneOrMany();
        List<Node> ranges = items.stream().filter(item -> !item.is("unix")).toList();
        return new TrustedProxies(
                set(ranges, "an address, a CIDR range, loopback, private or unix"), ranges.size() < items.size());
    }

    private static AddressSet set(List<Node> items, String expected) {
        AddressSet set = new AddressSet();
        for (Node item : items) {
            List<AddressRange> named = NAMED.get(item.text());
            AddressRange range = AddressRange.parse(item.text());
            if (named != null) named.forEach(set::add);
            else if (range != null) set.add(range);
            else throw item.expected(expected);
        }
        return set;
    }

    private static List<AddressRange> ranges(String... texts) {
        return Stream.of(texts)
                .map(text -> requireNonNull(AddressRange.parse(text)))
                .toList();
    }
}
