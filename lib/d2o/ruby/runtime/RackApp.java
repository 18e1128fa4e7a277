package d2o.ruby.runtime;

import static java.util.Objects.requireNonNull;

import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.ruby.rack.RackCall;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** {@code rack.app}: a rackup file, loaded once into the runtime that all event loops share. */
final class RackApp implements Handler {
    private final ScriptSource script;
    private final Scope path;

    /** Set before the first request. */
    private RackCall.@Nullable App app;

    RackApp(ScriptSource script, Scope path) {
        this.script = script;
        this.path = path;
    }

    @Override
    public void handle(Exchange exchange) {
        requireNonNull(app).serve(exchange);
    }

    ScriptSource script() {
        return script;
    }

    void unload() {
        app = null;
    }

    void load(Interpreter interpreter, BooleanSupplier cancelled) {
        app = new ScriptLoader(interpreter, script, path.settings())
                .await(cancelled)
                .app();
    }
}
