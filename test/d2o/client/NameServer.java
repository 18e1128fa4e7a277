package d2o.client;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.handler.codec.dns.DatagramDnsQuery;
import io.netty.handler.codec.dns.DatagramDnsQueryDecoder;
import io.netty.handler.codec.dns.DatagramDnsResponse;
import io.netty.handler.codec.dns.DatagramDnsResponseEncoder;
import io.netty.handler.codec.dns.DefaultDnsRawRecord;
import io.netty.handler.codec.dns.DnsQuestion;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.handler.codec.dns.DnsResponseCode;
import io.netty.handler.codec.dns.DnsSection;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/**
 * A DNS server on loopback. It knows only app.test, whose first address is one that the test's backends do not listen
 * on. For a few other names it misbehaves as they say.
 */
final class NameServer extends SimpleChannelInboundHandler<DatagramDnsQuery> implements AutoCloseable {
    private final EventLoopGroup group = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    private final Channel channel = new NioDatagramChannel();
    private final List<String> addressQueries = new CopyOnWriteArrayList<>();

    /**
     * Where the CNAMEs alias.test and split.test lead, with a TTL of a second: blue (127.0.0.1) or green (127.0.0.2).
     * The answer for split.test leaves the address to a second query.
     */
    volatile String aliasTarget = "blue";

    NameServer() {
        channel.pipeline().addLast(new DatagramDnsQueryDecoder(), new DatagramDnsResponseEncoder(), this);
        group.register(channel).syncUninterruptibly();
        channel.bind(new InetSocketAddress("127.0.0.1", 0)).syncUninterruptibly();
    }

    InetSocketAddress address() {
        return (InetSocketAddress) channel.localAddress();
    }

    List<String> addressQueries() {
        return addressQueries;
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, DatagramDnsQuery query) {
        DnsQuestion question = query.recordAt(DnsSection.QUESTION);
        String name = question.name().replaceAll("\\.$", "");
        if (name.equals("mute.test")) return;
        int id = name.equals("forged.test") ? query.id() ^ 1 : query.id();
        var response = new DatagramDnsResponse(query.recipient(), query.sender(), id);
        response.addRecord(DnsSection.QUESTION, question);
        switch (name) {
            case "app.test" -> {
                if (question.type().equals(DnsRecordType.A)) {
                    addressQueries.add(name);
                    for (byte last : new byte[] {2, 1})
                        answer(response, name, DnsRecordType.A, new byte[] {127, 0, 0, last});
                }
            }
            case "alias.test", "split.test" -> {
                String target = aliasTarget;
                byte[] data = ((char) target.length() + target + "\4test\0").getBytes(US_ASCII);
                response.addRecord(
                        DnsSection.ANSWER,
                        new DefaultDnsRawRecord(name, DnsRecordType.CNAME, 1, Unpooled.wrappedBuffer(data)));
                if (name.equals("alias.test")) answerForTarget(response, question, target + ".test");
            }
            case "blue.test", "green.test" -> answerForTarget(response, question, name);
            case "empty.test" -> {}
            case "failing.test" -> response.setCode(DnsResponseCode.SERVFAIL);
            case "forged.test" -> answer(response, name, DnsRecordType.A, new byte[] {127, 0, 0, 1});
            case "mistaken.test" -> answer(response, "app.test", DnsRecordType.A, new byte[] {127, 0, 0, 1});
            case "garbled.test" -> answer(response, name, DnsRecordType.A, new byte[] {127, 0});
            case "circular.test" ->
                answer(response, name, DnsRecordType.CNAME, "\10circular\4test\0".getBytes(US_ASCII));
            default -> response.setCode(DnsResponseCode.NXDOMAIN);
        }
        context.writeAndFlush(response);
    }

    private static void answerForTarget(DatagramDnsResponse response, DnsQuestion question, String name) {
        byte last = (byte) (name.equals("blue.test") ? 1 : 2);
        if (question.type().equals(DnsRecordType.A))
            answer(response, name, DnsRecordType.A, new byte[] {127, 0, 0, last});
    }

    private static void answer(DatagramDnsResponse response, String name, DnsRecordType type, byte[] data) {
        response.addRecord(DnsSection.ANSWER, new DefaultDnsRawRecord(name, type, 600, Unpooled.wrappedBuffer(data)));
    }

    @Override
    public void close() {
        group.shutdownGracefully(0, 1, TimeUnit.SECONDS).syncUninterruptibly();
    }
}
