package d2o.ruby.runtime;

import d2o.config.Scope;
import d2o.core.service.Services;
import d2o.log.StreamErrorLog;
import d2o.loop.IoTransport;
import d2o.loop.Platform;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.spec.LoadedConfig;
import d2o.ruby.spec.SpecConfig;
import d2o.ruby.spec.SpecRequest;
import d2o.ruby.timer.TimerLibrary;
import d2o.ruby.timer.Timers;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.util.List;
import org.jruby.Ruby;

/** Gives the runtime of {@code d2o irb} an event loop and all that a handler has. */
public final class Console implements AutoCloseable {
    private final StreamErrorLog log = new StreamErrorLog(new FileOutputStream(FileDescriptor.err));
    private final Platform platform = new Platform(IoTransport.NIO, 1, log);
    private final Services services;
    private final FiberPool fibers;

    public Console(Ruby runtime, LoadedConfig.Dialect dialect) {
        Scope defaults = new Scope(List.of());
        Interpreters interpreters = Interpreters.of(defaults);
        services = defaults.services();
        services.start(platform);
        Interpreter.addHandlerLibraries(runtime);
        fibers = interpreters.adopt(runtime, platform.loops().getFirst());
        TimerLibrary.offer(runtime, new Timers(), true);
        SpecConfig.define(runtime.getCurrentContext(), dialect);
        SpecRequest.define(runtime.getCurrentContext(), RubyDirectives.TIMEOUT.defaultValue());
    }

    @Override
    public void close() {
        fibers.close();
        services.close();
        platform.close();
        log.close();
    }
}
