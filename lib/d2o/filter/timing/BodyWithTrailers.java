package d2o.filter.timing;

import d2o.http.Body;
import d2o.http.Headers;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A body whose trailers get an addition when it ends. */
record BodyWithTrailers(Body source, long length, Consumer<Headers> addition) implements Body {
    @Override
    public void read(Receiver receiver) {
        source.read(new ForwardingReceiver(receiver) {

            @Override
            public void onEnd(@Nullable Headers trailers) {
                Headers all = trailers == null ? new Headers() : trailers;
                addition.accept(all);
                receiver.onEnd(all);
            }
        });
    }

    @Override
    public void close(@Nullable Throwable cause) {
        source.close(cause);
    }
}
