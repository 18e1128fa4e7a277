package d2o.ruby.spec;

import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Transport;
import d2o.http.Headers;
import java.util.ArrayList;
import java.util.List;

/** Carries one request of a spec, and keeps its hints. Confined to the loop. */
public abstract class SpecTransport implements Transport {
    private final Connection connection;
    private final List<Headers> hints = new ArrayList<>();

    SpecTransport(String client, int port) {
        this.connection = new Connection(
                1,
                new Connection.Address(client, 49152),
                new Connection.Address("127.0.0.1", port),
                null,
                System.nanoTime());
    }

    public abstract void start();

    /** The client leaves. */
    public abstract void cancel();

    public abstract Exchange exchange();

    public List<Headers> hints() {
        return List.copyOf(hints);
    }

    @Override
    public final Connection connection() {
        return connection;
    }

    @Override
    public void inform(int status, Headers headers) {
        hints.add(headers);
    }
}
