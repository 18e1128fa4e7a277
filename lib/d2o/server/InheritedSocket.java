package d2o.server;

import d2o.loop.IoTransport;
import d2o.os.Descriptors;
import d2o.os.Libc;
import d2o.server.listen.Sockets;
import io.netty.channel.EventLoop;
import io.netty.channel.ServerChannel;
import io.netty.channel.nio.AbstractNioChannel;
import io.netty.channel.unix.UnixChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Makes a channel of a listening socket that another process bound. Only Netty's epoll transport could take one as it
 * is, so a channel is bound to a throw-away address, and the real socket then takes the place of its descriptor.
 */
final class InheritedSocket {
    private InheritedSocket() {}

    /** Takes ownership of {@code socket}. The channel must be new, and not read by itself. */
    static void into(ServerChannel channel, int socket, boolean unix, IoTransport io, EventLoop loop)
            throws IOException {
        try {
            Sockets.await(loop.register(channel));
            if (unix) bindUnix(channel, io);
            else Sockets.await(channel.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0)));
            // A poller knows the socket behind a descriptor, whereas io_uring is given the number each time.
            if (io != IoTransport.IO_URING) Sockets.await(channel.deregister());
            Libc.call("dup2", socket, descriptorOf(channel));
            if (io != IoTransport.IO_URING) Sockets.await(loop.register(channel));
        } finally {
            Libc.call("close", socket);
        }
    }

    private static void bindUnix(ServerChannel channel, IoTransport io) throws IOException {
        Path folder = Files.createTempDirectory("d2o-");
        Path file = folder.resolve("s");
        try {
            Sockets.await(channel.bind(io.unixAddress(file.toString())));
        } finally {
            Files.deleteIfExists(file);
            Files.delete(folder);
        }
    }

    private static int descriptorOf(ServerChannel channel) {
        return channel instanceof UnixChannel unix
                ? unix.fd().intValue()
                : Descriptors.of(((AbstractNioChannel) channel).unsafe().ch());
    }
}
