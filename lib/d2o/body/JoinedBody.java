package d2o.body;

import d2o.http.Body;
import d2o.http.Headers;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Bodies of known length, one after another. */
public final class JoinedBody implements Body {
    private final List<Body> parts;
    private int current;

    /** Takes ownership of {@code parts}. */
    public JoinedBody(List<Body> parts) {
        this.parts = parts;
    }

    @Override
    public long length() {
        return parts.stream().mapToLong(Body::length).sum();
    }

    @Override
    public void read(Receiver receiver) {
        if (current == parts.size()) {
            receiver.onEnd(null);
            return;
        }
        parts.get(current).read(new ForwardingReceiver(receiver) {

            @Override
            public void onEnd(@Nullable Headers trailers) {
                current++;
                read(receiver);
            }
        });
    }

    @Override
    public void close(@Nullable Throwable cause) {
        parts.forEach(part -> part.close(cause));
    }
}
