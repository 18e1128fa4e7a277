package d2o.ruby.runtime;

import d2o.net.AddressRange;
import d2o.net.AddressSet;
import d2o.net.IpAddresses;
import d2o.net.TrustedProxies;
import d2o.ruby.interop.PerRuntime;
import d2o.ruby.interop.RubyStrings;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.util.HexFormat;
import org.jruby.Ruby;
import org.jruby.RubyClass;
import org.jruby.RubyHash;
import org.jruby.RubyModule;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Convert;
import org.jruby.api.Create;
import org.jruby.api.Define;
import org.jruby.api.Error;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** The part of {@code H2O} that deals with IP addresses. */
public final class AddressMethods {
    private static final PerRuntime<TrustedProxies> PROXIES = new PerRuntime<>(TrustedProxies.class);

    private AddressMethods() {}

    static void define(ThreadContext context, TrustedProxies proxies) {
        PROXIES.set(context.runtime, proxies);
        RubyModule h2o = Define.defineModule(context, "H2O").defineMethods(context, AddressMethods.class);
        h2o.defineClassUnder(context, "AddressSet", context.runtime.getObject(), RubyAddressSet::new)
                .defineMethods(context, RubyAddressSet.class);
    }

    /** Who made the request, as far as {@code trusted-proxies} vouch for it. Empty if nobody knows. */
    @JRubyMethod(name = "client_address", meta = true)
    public static IRubyObject clientAddress(ThreadContext context, IRubyObject self, IRubyObject env) {
        RubyHash keys = env.convertToHash();
        String peer = RubyStrings.octets(keys.op_aref(context, Create.newString(context, "REMOTE_ADDR")));
        String forwardedFor =
                RubyStrings.octets(keys.op_aref(context, Create.newString(context, "HTTP_X_FORWARDED_FOR")));
        var proxies = PROXIES.get(context);
        return RubyStrings.text(context.runtime, forwardedFor.isEmpty() ? peer : proxies.client(peer, forwardedFor));
    }

    /** What to count a client by: its address, or for IPv6 the /64 from which one customer can choose. */
    @JRubyMethod(name = "client_network", meta = true)
    public static IRubyObject clientNetwork(ThreadContext context, IRubyObject self, IRubyObject env) {
        IRubyObject address = clientAddress(context, self, env);
        String text = RubyStrings.octets(address);
        if (text.indexOf(':') < 0 || !(IpAddresses.parse(text) instanceof Inet6Address ipv6)) return address;
        return RubyStrings.text(context.runtime, HexFormat.of().formatHex(ipv6.getAddress(), 0, 8) + "/64");
    }

    /** The 4 or 16 bytes of an address; nil for any other text. */
    @JRubyMethod(name = "pack_address", meta = true)
    public static IRubyObject packAddress(ThreadContext context, IRubyObject self, IRubyObject text) {
        InetAddress address = IpAddresses.parse(RubyStrings.octets(text));
        return address == null ? context.nil : RubyStrings.binary(context.runtime, address.getAddress());
    }

    /** {@code H2O::AddressSet}, which {@code trie_addr.rb} is made of. */
    @SuppressWarnings("serial")
    public static final class RubyAddressSet extends RubyObject {
        private final AddressSet set = new AddressSet();

        RubyAddressSet(Ruby runtime, RubyClass type) {
            super(runtime, type);
        }

        @JRubyMethod
        public IRubyObject add(ThreadContext context, IRubyObject text) {
            AddressRange range = AddressRange.parse(RubyStrings.octets(text));
            if (range == null) {
                throw Error.argumentError(
                        context, "expected an IP address or a CIDR range, got " + text.inspect(context));
            }
            set.add(range);
            return this;
        }

        @JRubyMethod(name = "include?")
        public IRubyObject includes(ThreadContext context, IRubyObject text) {
            InetAddress address = IpAddresses.parse(RubyStrings.octets(text));
            return Convert.asBoolean(context, address != null && set.contains(address));
        }
    }
}
