package d2o.ruby.runtime;

import d2o.os.StandardStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.function.Consumer;
import org.jruby.Ruby;
import org.jruby.RubyIO;
import org.jruby.util.io.ChannelFD;

/** What {@code STDOUT} or {@code STDERR} writes to: the stream's queue while it has one, and otherwise the stream. */
record StandardChannel(StandardStream stream, WritableByteChannel direct) implements WritableByteChannel {
    /** Call this on a new runtime. */
    static void install(Ruby runtime) {
        install(runtime, "$stdout", StandardStream.OUT);
        install(runtime, "$stderr", StandardStream.ERR);
    }

    private static void install(Ruby runtime, String global, StandardStream stream) {
        ChannelFD fd = ((RubyIO) runtime.getGlobalVariables().get(global))
                .getOpenFile()
                .fd();
        fd.chWrite = new StandardChannel(stream, fd.chWrite);
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
        Consumer<byte[]> queue = stream.queue();
        if (queue == null) return direct.write(source);
        byte[] bytes = new byte[source.remaining()];
        source.get(bytes);
        queue.accept(bytes);
        return bytes.length;
    }

    @Override
    public boolean isOpen() {
        return direct.isOpen();
    }

    @Override
    public void close() throws IOException {
        direct.close();
    }
}
