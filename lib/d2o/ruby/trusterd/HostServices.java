package d2o.ruby.trusterd;

import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.core.service.Service;
import d2o.loop.Loop;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntConsumer;

/** What a Trusterd program needs of the layers that this one may not know: the server, files, logs and the process. */
public interface HostServices {
    /** An access log that is not open before {@link Service#start}. */
    record Log(Service file, BiConsumer<Loop, byte[]> writer) {}

    List<Feature> features();

    /** Gives what answers an exchange with the file of a name, whatever its method, or else declines. */
    BiConsumer<Exchange, String> fileSender(Scope scope);

    Log accessLog(Node target);

    /**
     * Serves for as long as {@code whileServing} runs, then lets the open requests finish.
     *
     * @param stop makes {@code whileServing} return
     * @param whileServing gets the port
     */
    void serve(Scope global, Runnable stop, IntConsumer whileServing);

    /** Goes on as a daemon. That is another process, so this returns only there. */
    void detach();

    /** What the forks that led to this process gave: a pid, or 0 for the child. Empty unless it was forked. */
    default List<Long> inheritedForks() {
        return List.of();
    }

    /** The command that starts the program again, as the child of the fork that follows {@code earlier}. */
    default List<String> forkCommand(List<Long> earlier) {
        throw new UnsupportedOperationException("only bin/trusterd can fork");
    }
}
