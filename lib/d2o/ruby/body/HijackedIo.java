package d2o.ruby.body;

import java.io.IOException;
import java.nio.channels.SocketChannel;
import org.jruby.RubyClass;
import org.jruby.RubyIO;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Define;
import org.jruby.runtime.ObjectAllocator;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.io.ChannelFD;
import org.jruby.util.io.OpenFile;

/**
 * {@code H2O::HijackedIO}: the application's end of a hijacked connection. Its channel is the JDK's own, which is the
 * only kind that nio4r's extension can select, and which JRuby's socket classes take only for TCP.
 */
@SuppressWarnings("serial")
public final class HijackedIo extends RubyIO {
    private final SocketChannel channel;

    /** Takes ownership of {@code channel}. */
    public HijackedIo(ThreadContext context, RubyClass type, SocketChannel channel) {
        super(context.runtime, type);
        this.channel = channel;
        OpenFile file = MakeOpenFile();
        file.setFD(new ChannelFD(channel, context.runtime.getPosix(), context.runtime.getFilenoUtil()));
        file.setMode(OpenFile.READWRITE | OpenFile.SYNC);
        binmode(context);
    }

    public static RubyClass define(ThreadContext context) {
        return Define.defineModule(context, "H2O")
                .defineClassUnder(
                        context, "HijackedIO", context.runtime.getIO(), ObjectAllocator.NOT_ALLOCATABLE_ALLOCATOR)
                .defineMethods(context, Halves.class);
    }

    private IRubyObject closeHalf(ThreadContext context, int half) {
        if (isClosed()) return context.nil;
        OpenFile file = getOpenFileChecked();
        if ((file.getMode() & OpenFile.READWRITE) == half) return callMethod(context, "close");
        try {
            if (half == OpenFile.WRITABLE) {
                flush(context);
                channel.shutdownOutput();
            } else {
                channel.shutdownInput();
            }
        } catch (IOException e) {
            throw context.runtime.newIOErrorFromException(e);
        }
        file.setMode(file.getMode() & ~half);
        return context.nil;
    }

    /** As a socket's. Those of IO are for pipes. */
    public static final class Halves {
        private Halves() {}

        @JRubyMethod(name = "close_read")
        public static IRubyObject closeRead(ThreadContext context, IRubyObject self) {
            return ((HijackedIo) self).closeHalf(context, OpenFile.READABLE);
        }

        @JRubyMethod(name = "close_write")
        public static IRubyObject closeWrite(ThreadContext context, IRubyObject self) {
            return ((HijackedIo) self).closeHalf(context, OpenFile.WRITABLE);
        }
    }
}
