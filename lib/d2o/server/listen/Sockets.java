package d2o.server.listen;

import d2o.config.ConfigError;
import io.netty.channel.ChannelFuture;
import io.netty.util.NetUtil;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.InetSocketAddress;

/** What every kind of listener needs to bind a socket, and to tell the user of the outcome. */
public final class Sockets {
    private Sockets() {}

    public static String url(String scheme, InetSocketAddress address) {
        String host =
                address.getAddress().isAnyLocalAddress() ? "localhost" : NetUtil.toAddressString(address.getAddress());
        return scheme + "://" + NetUtil.toSocketAddressString(host, address.getPort()) + "/";
    }

    public static void await(ChannelFuture step) throws IOException {
        Throwable cause = step.awaitUninterruptibly().cause();
        if (cause != null) throw cause instanceof IOException io ? io : new IOException(cause.toString(), cause);
    }

    /** The system's own words, without the name of the call that each transport adds in its own way. */
    public static String reason(Throwable cause) {
        if (cause instanceof FileNotFoundException) return "No such file or directory";
        String reason = cause instanceof IOException io ? ConfigError.reason(io) : cause.toString();
        return reason.replaceFirst("^[\\w ]+\\(\\.\\.\\) failed.*?: ", "");
    }
}
