package bench;

import d2o.testing.Reply;
import java.util.List;

/** Requests that differ from one another, for wrk to send. */
public interface RequestMix {
    String[] wrkOptions();

    /** The replies to some of them, always the same ones. */
    List<Reply> sample(ServerUnderTest server);
}
