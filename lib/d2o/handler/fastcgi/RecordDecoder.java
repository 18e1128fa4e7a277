package d2o.handler.fastcgi;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.DefaultByteBufHolder;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.CorruptedFrameException;
import java.util.List;

/** Cuts what an application sends into records. */
final class RecordDecoder extends ByteToMessageDecoder {
    static final class Frame extends DefaultByteBufHolder {
        final int type;

        Frame(int type, ByteBuf content) {
            super(content);
            this.type = type;
        }
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
        if (in.readableBytes() < Records.HEADER_BYTES) return;
        in.markReaderIndex();
        int version = in.readUnsignedByte();
        int type = in.readUnsignedByte();
        int requestId = in.readUnsignedShort();
        int length = in.readUnsignedShort();
        int padding = in.readUnsignedByte();
        in.skipBytes(1);
        int expectedId = Records.isManagementAnswer(type) ? Records.MANAGEMENT_ID : Records.REQUEST_ID;
        if (version != Records.VERSION || requestId != expectedId) {
            in.skipBytes(in.readableBytes());
            throw new CorruptedFrameException("it does not speak FastCGI");
        }
        if (in.readableBytes() < length + padding) {
            in.resetReaderIndex();
            return;
        }
        out.add(new Frame(type, in.readRetainedSlice(length)));
        in.skipBytes(padding);
    }
}
