package d2o.store;

import d2o.loop.Loop;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The thread that uses the store. It may block, so it is never an event loop. */
public interface StoreCaller {
    /** Runs {@code action} on the loop that serves the caller, in the order of the calls. */
    void post(Consumer<Loop> action);

    /** Goes on waiting when the client leaves: the wait is short, and the caller's clean-up may be counting on it. */
    <T> T await(CompletableFuture<T> result);

    /** Waits for the work of other callers, and throws if the client leaves. */
    <T> T awaitOthers(CompletableFuture<T> result);

    /** The name of an error that the caller's block raised; null if it only says that the caller was stopped. */
    @Nullable
    String errorName(RuntimeException thrown);
}
