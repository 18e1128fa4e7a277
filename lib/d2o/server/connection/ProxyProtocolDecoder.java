package d2o.server.connection;

import d2o.core.Connection.Address;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.ProtocolDetectionState;
import io.netty.handler.codec.haproxy.HAProxyMessage;
import io.netty.handler.codec.haproxy.HAProxyMessageDecoder;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the PROXY header that a connection may start with, in either version, and then leaves the pipeline. */
final class ProxyProtocolDecoder extends SimpleChannelInboundHandler<HAProxyMessage> {
    /** Appends the handlers that get the rest of the connection. Both addresses are null if the header gave none. */
    @FunctionalInterface
    interface Continuation {
        void proceed(@Nullable Address source, @Nullable Address destination);
    }

    private final Continuation next;

    private ProxyProtocolDecoder(Continuation next) {
        this.next = next;
    }

    static void read(ChannelPipeline pipeline, Continuation next) {
        ProxyProtocolDecoder header = new ProxyProtocolDecoder(next);
        pipeline.addLast(header.new Detector(), header);
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, HAProxyMessage header) {
        switch (header.proxiedProtocol()) {
            case TCP4, TCP6 ->
                next.proceed(
                        address(header.sourceAddress(), header.sourcePort()),
                        address(header.destinationAddress(), header.destinationPort()));
            default -> next.proceed(null, null);
        }
        context.pipeline().remove(this);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        context.close();
    }

    private static @Nullable Address address(String literal, int port) {
        return Address.of(new InetSocketAddress(InetAddress.ofLiteral(literal), port));
    }

    private final class Detector extends ByteToMessageDecoder {
        @Override
        protected void decode(ChannelHandlerContext context, ByteBuf start, List<Object> out) {
            ProtocolDetectionState state =
                    HAProxyMessageDecoder.detectProtocol(start).state();
            if (state == ProtocolDetectionState.DETECTED) {
                context.pipeline().replace(this, null, new HAProxyMessageDecoder());
            } else if (state == ProtocolDetectionState.INVALID) {
                context.pipeline().remove(ProxyProtocolDecoder.this);
                next.proceed(null, null);
                context.pipeline().remove(this);
            }
        }
    }
}
