package d2o.ruby.stock;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import jnr.constants.platform.Errno;
import jnr.constants.platform.Fcntl;
import org.jruby.RubyIO;
import org.jruby.ext.fcntl.FcntlLibrary;
import org.jruby.runtime.Helpers;
import org.jruby.runtime.ThreadContext;
import org.jruby.util.io.ChannelFD;
import org.jruby.util.io.FilenoUtil;
import org.jruby.util.io.OpenFile;
import org.jspecify.annotations.Nullable;

/** Connects a {@code TCPSocket}. JRuby's own way takes a selector, and leaves the socket open if it is interrupted. */
final class TcpConnector {
    private TcpConnector() {}

    /** Returns false if the time ran out. */
    static boolean connect(
            ThreadContext context,
            RubyIO socket,
            InetSocketAddress remote,
            @Nullable InetSocketAddress local,
            long nanos) {
        try {
            SocketChannel channel = SocketChannel.open();
            boolean connected = false;
            try {
                connected = connect(context, channel, remote, local, nanos);
            } finally {
                if (!connected) channel.close();
            }
            if (connected) attach(context, socket, channel);
            return connected;
        } catch (IOException e) {
            String call = "connect(2) for \"" + remote.getHostString() + "\" port " + remote.getPort();
            Errno errno = Helpers.errnoFromException(e);
            throw errno == null
                    ? context.runtime.newIOError(e.getMessage() + " - " + call)
                    : context.runtime.newErrnoFromErrno(errno, call);
        }
    }

    private static boolean connect(
            ThreadContext context,
            SocketChannel channel,
            InetSocketAddress remote,
            @Nullable InetSocketAddress local,
            long nanos)
            throws IOException {
        int fileno = FilenoUtil.filenoFrom(channel);
        context.runtime.getPosix().fcntlInt(fileno, Fcntl.F_SETFD, FcntlLibrary.FD_CLOEXEC);
        channel.configureBlocking(false);
        if (local != null)
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, true).bind(local);
        return channel.connect(remote)
                || (IoReadiness.toWrite(fileno).await(context, "a connection", nanos) && channel.finishConnect());
    }

    private static void attach(ThreadContext context, RubyIO socket, SocketChannel channel) throws IOException {
        channel.configureBlocking(true);
        OpenFile file = socket.MakeOpenFile();
        file.setFD(new ChannelFD(channel, context.runtime.getPosix(), context.runtime.getFilenoUtil()));
        file.setMode(OpenFile.READWRITE | OpenFile.SYNC);
        socket.binmode(context);
    }
}
