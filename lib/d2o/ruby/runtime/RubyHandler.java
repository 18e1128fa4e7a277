package d2o.ruby.runtime;

import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.loop.Loop;
import java.util.function.BooleanSupplier;

/** {@code mruby.handler}: a script that evaluates to a Rack app, once in each event loop's runtime. */
final class RubyHandler implements Handler {
    private final ScriptSource script;
    private final Scope path;

    /** By loop index. Filled before the first request. */
    private Handler[] apps = {};

    RubyHandler(ScriptSource script, Scope path) {
        this.script = script;
        this.path = path;
    }

    @Override
    public void handle(Exchange exchange) {
        apps[exchange.loop().index()].handle(exchange);
    }

    ScriptSource script() {
        return script;
    }

    void prepare(int loops) {
        apps = new Handler[loops];
    }

    void load(Interpreter interpreter, Loop loop, BooleanSupplier cancelled) {
        ScriptLoader.Loaded loaded = new ScriptLoader(interpreter, script, path.settings()).await(cancelled);
        if (loop.index() == 0) AccessRuleCheck.check(loaded.guardKind(), this, path);
        apps[loop.index()] = loaded.handler();
    }
}
