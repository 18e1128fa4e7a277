package d2o.ruby.runtime;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Handler;
import d2o.core.settings.Setting;
import d2o.core.settings.Settings;
import d2o.ruby.fiber.Job;
import java.time.Duration;

/** The directives that load Ruby handlers and bound what they may use. */
public final class RubyDirectives {
    static final Setting<Duration> TIMEOUT = Setting.withDefault(Duration.ofSeconds(10));
    static final Setting<Integer> MAX_FIBERS = Setting.withDefault(16_384);
    static final Setting<Integer> OFFLOAD_THREADS = Setting.withDefault(16);

    /** The heap that a waiting request takes, roughly. */
    private static final int FIBER_BYTES = 48 * 1024;

    public static final Feature FEATURE = Feature.of(
            "Ruby",
            Directive.named("mruby.handler")
                    .alias("ruby.handler")
                    .at(Level.PATH)
                    .doc("Ruby source whose last value is a Rack app. It is evaluated once for each event loop.")
                    .example("mruby.handler: |\n  lambda { |env| [200, {}, [\"hello\"]] }")
                    .handler((node, scope) -> handler(ScriptSource.inline(node), scope)),
            Directive.named("mruby.handler-file")
                    .alias("ruby.handler-file")
                    .at(Level.PATH)
                    .doc("As `mruby.handler`, with the source in a file.")
                    .example("mruby.handler-file: conf/examples/hello.rb")
                    .handler((node, scope) -> handler(ScriptSource.fromFile(node), scope)),
            Directive.named("rack.app")
                    .at(Level.PATH)
                    .doc("Runs the thread-safe Rack application of a `config.ru`, such as a Sinatra app. It is loaded"
                            + " once for the whole server, and its requests run side by side, off the event loops.")
                    .example("rack.app: conf/examples/sinatra/config.ru")
                    .handler(
                            (node, scope) -> Interpreters.of(scope).add(new RackApp(ScriptSource.rackup(node), scope))),
            Directive.named("ruby.timeout")
                    .doc("How many seconds a handler may compute without waiting. Then it is stopped, the client gets a"
                            + " 503 and the log gets the backtrace. Default: 10.")
                    .example("ruby.timeout: 2.5")
                    .sets(TIMEOUT, RubyDirectives::positiveSeconds),
            Directive.named("ruby.load-timeout")
                    .doc("How many seconds the top level of a handler may take. Then the start or the reload fails, and"
                            + " names the line that it has got to. Default: 120.")
                    .example("ruby.load-timeout: 300")
                    .sets(ScriptLoader.TIMEOUT, RubyDirectives::positiveSeconds),
            Directive.named("ruby.client-left-timeout")
                    .doc("How many seconds a handler may go on after its client has left. Then its calls are cancelled"
                            + " and its wait raises `H2O::ClientLeft`; 0 does that at once. Default: 60.")
                    .example("ruby.client-left-timeout: 0")
                    .sets(Job.CLIENT_LEFT_TIMEOUT, Node::seconds),
            Directive.named("ruby.max-fibers")
                    .at(Level.GLOBAL)
                    .doc("How many requests and tasks one runtime may have in Ruby at once. Further requests wait up to"
                            + " a second, then get a 503. One handler may take seven eighths of what the others leave."
                            + " Default: 16384, or as many as fit in the runtime's part of a quarter of the heap.")
                    .example("ruby.max-fibers: 1000")
                    .sets(MAX_FIBERS, node -> node.intAtLeast(1)),
            Directive.named("ruby.offload-threads")
                    .at(Level.GLOBAL)
                    .doc("How many `H2O.offload` blocks run at once, in the whole server. Default: 16.")
                    .example("ruby.offload-threads: 4")
                    .sets(OFFLOAD_THREADS, node -> node.intBetween(1, 4096)));

    private RubyDirectives() {}

    /** @param runtimes how many of this kind there are */
    static int maxFibers(Settings global, int runtimes) {
        if (global.isSet(MAX_FIBERS)) return global.get(MAX_FIBERS);
        long fitting = Runtime.getRuntime().maxMemory() / 4 / runtimes / FIBER_BYTES;
        return Math.clamp(fitting, 1, MAX_FIBERS.defaultValue());
    }

    private static Handler handler(ScriptSource script, Scope scope) {
        return Interpreters.of(scope).add(new RubyHandler(script, scope));
    }

    private static Duration positiveSeconds(Node node) {
        if (node.seconds().isZero()) throw node.expected("more than 0 seconds");
        return node.seconds();
    }
}
