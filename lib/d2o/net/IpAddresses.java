package d2o.net;

import io.netty.util.NetUtil;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** Reads IP addresses from text. */
public final class IpAddresses {
    private IpAddresses() {}

    /** Null for any other text: no name is looked up. An IPv4 address that is mapped into IPv6 comes back as IPv4. */
    public static @Nullable InetAddress parse(String text) {
        int zone = text.indexOf('%');
        boolean zoned = zone > 0 && text.contains(":") && !text.startsWith("[");
        return NetUtil.createInetAddressFromIpAddressString(zoned ? text.substring(0, zone) : text);
    }
}
