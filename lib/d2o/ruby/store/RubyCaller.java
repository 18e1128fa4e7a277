package d2o.ruby.store;

import d2o.loop.Loop;
import d2o.ruby.fiber.Waits;
import d2o.store.StoreCaller;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jruby.exceptions.StandardError;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** A Fiber or a Ruby thread that uses the store. */
record RubyCaller(ThreadContext context) implements StoreCaller {
    @Override
    public void post(Consumer<Loop> action) {
        Loop loop = Waits.loop(context);
        Waits.post(context, loop, () -> action.accept(loop));
    }

    @Override
    public <T> T await(CompletableFuture<T> result) {
        return Waits.await(context, result, "H2O::Store");
    }

    @Override
    public <T> T awaitOthers(CompletableFuture<T> result) {
        return Waits.awaitForClient(context, result, "H2O::Store.fetch");
    }

    @Override
    public @Nullable String errorName(RuntimeException thrown) {
        if (!(thrown instanceof StandardError error)) return null;
        String name = error.getException().getType().getName(context);
        return name.equals("H2O::ClientLeft") ? null : name;
    }
}
