package d2o.loop;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;

/** The memory that one client's connection makes the server keep, as counted against the {@link MemoryBudget}. */
public final class ConnectionMemory {
    private final MemoryBudget budget;
    private final Channel channel;
    private long bytes;
    private boolean writtenOff;

    ConnectionMemory(MemoryBudget budget, Channel channel) {
        this.budget = budget;
        this.channel = channel;
    }

    /** For a part of the connection that knows its size, rather than each change of it. */
    public Gauge newGauge() {
        return new Gauge();
    }

    public void add(long change) {
        if (writtenOff || change == 0) return;
        bytes += change;
        budget.add(channel, change);
    }

    long bytes() {
        return bytes;
    }

    /** With a reset and no TLS goodbye, so that no response looks complete. */
    void drop() {
        writeOff();
        if (!channel.isActive()) return;
        channel.config().setOption(ChannelOption.SO_LINGER, 0);
        channel.pipeline().firstContext().close();
    }

    void writeOff() {
        add(-bytes);
        writtenOff = true;
    }

    public final class Gauge {
        private long size;

        private Gauge() {}

        public void set(long bytes) {
            add(bytes - size);
            size = bytes;
        }
    }
}
