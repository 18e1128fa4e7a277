package d2o.core;

import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a client's connection.
 *
 * @param remote null on a Unix socket, as is {@code local}
 * @param acceptedAt in {@link System#nanoTime}
 */
public record Connection(
        long id,
        @Nullable Address remote,
        @Nullable Address local,
        @Nullable Tls tls,
        long acceptedAt) {

    public record Address(String host, int port) {
        /** Null for anything but an IP address. */
        public static @Nullable Address of(@Nullable SocketAddress address) {
            if (!(address instanceof InetSocketAddress inet)) return null;
            return new Address(NetUtil.toAddressString(inet.getAddress()), inet.getPort());
        }
    }

    /** @param applicationProtocol as ALPN chose it */
    public record Tls(
            String version,
            String cipher,
            String sessionId,
            boolean resumed,
            @Nullable String serverName,
            @Nullable String applicationProtocol) {
        /** The log variable of this name, which starts with {@code ssl.}. */
        public @Nullable String logVariable(String name) {
            return switch (name) {
                case "ssl.protocol-version" -> version;
                case "ssl.session-reused" -> resumed ? "1" : "0";
                case "ssl.cipher" -> cipher;
                case "ssl.cipher-bits" -> cipherBits();
                case "ssl.session-id" -> sessionId.isEmpty() ? null : sessionId;
                case "ssl.server-name" -> serverName;
                case "ssl.negotiated-protocol" -> applicationProtocol;
                default -> null;
            };
        }

        private @Nullable String cipherBits() {
            if (cipher.contains("CHACHA20") || cipher.contains("AES_256") || cipher.contains("AES256")) return "256";
            return cipher.contains("AES_128") || cipher.contains("AES128") ? "128" : null;
        }
    }

    public String scheme() {
        return tls == null ? "http" : "https";
    }
}
