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
     * Serves for as long as {@code meanwhile} runs, then lets the open requests finish.
     *
     * @param stop makes {@code meanwhile} return
     * @param meanwhile gets the port
     */
    void serve(Scope global, Runnable stop, IntConsumer meanwhile);

    /** Goes on as a daemon. That is another process, so this returns only there. */
    void detach();
}
