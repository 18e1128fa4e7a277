package d2o.os;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The process's standard output and error. While it serves, what is printed goes to a queue, so that no loop waits. */
public enum StandardStream {
    OUT,
    ERR;

    @SuppressWarnings("ImmutableEnumChecker") // The streams are the whole process's.
    private volatile @Nullable Consumer<byte[]> queue;

    /** Takes ownership of what it is given, and never waits. Null if writers are to use the stream itself. */
    public @Nullable Consumer<byte[]> queue() {
        return queue;
    }

    public void setQueue(@Nullable Consumer<byte[]> queue) {
        this.queue = queue;
    }
}
