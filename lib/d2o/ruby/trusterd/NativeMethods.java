package d2o.ruby.trusterd;

import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.toLong;

import d2o.loop.Loop;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.Blocks;
import java.util.List;
import java.util.function.BiConsumer;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Create;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code HTTP2::Native}: what the Ruby half asks of the session. */
public final class NativeMethods {
    private NativeMethods() {}

    @JRubyMethod(name = "embedded?", meta = true)
    public static IRubyObject isEmbedded(ThreadContext context, IRubyObject self) {
        return asBoolean(context, Http2Module.of(context).session().program == null);
    }

    @JRubyMethod(name = "worker_index", meta = true)
    public static IRubyObject workerIndex(ThreadContext context, IRubyObject self) {
        WorkerReplica replica = Http2Module.of(context).replica();
        return asFixnum(context, replica == null ? 0 : replica.index());
    }

    @JRubyMethod(meta = true)
    public static IRubyObject processors(ThreadContext context, IRubyObject self) {
        return asFixnum(context, Runtime.getRuntime().availableProcessors());
    }

    /** Every worker runs the program, so only the first one speaks. */
    @JRubyMethod(meta = true)
    public static IRubyObject notice(ThreadContext context, IRubyObject self, IRubyObject message) {
        Http2Module extension = Http2Module.of(context);
        if (extension.replica() == null) {
            extension.session().platform.errorLog().log(message.asString().decodeString());
        }
        return context.nil;
    }

    @JRubyMethod(meta = true)
    public static IRubyObject detach(ThreadContext context, IRubyObject self) {
        Http2Module.configuring(context, () -> {
            Http2Module.of(context).session().hostServices.detach();
            return self;
        });
        return context.nil;
    }

    /** What each fork of this process and its ancestors has given so far: a pid, or 0 where we are the child. */
    @JRubyMethod(meta = true)
    public static IRubyObject forks(ThreadContext context, IRubyObject self) {
        List<Long> results = Http2Module.of(context).session().forks;
        return Create.newArray(
                context,
                results.stream().<IRubyObject>map(pid -> asFixnum(context, pid)).toList());
    }

    @JRubyMethod(name = "fork_command", meta = true)
    public static IRubyObject forkCommand(ThreadContext context, IRubyObject self) {
        ProgramSession session = Http2Module.of(context).session();
        List<String> command = session.hostServices.forkCommand(session.forks);
        return Create.newArray(
                context,
                command.stream()
                        .<IRubyObject>map(part -> Create.newString(context, part))
                        .toList());
    }

    @JRubyMethod(meta = true)
    public static IRubyObject forked(ThreadContext context, IRubyObject self, IRubyObject pid) {
        Http2Module.of(context).session().forks.add(toLong(context, pid));
        return context.nil;
    }

    /** Returns a Proc that appends a String, and never waits. */
    @JRubyMethod(name = "open_log", meta = true)
    public static IRubyObject openLog(ThreadContext context, IRubyObject self, IRubyObject target) {
        ProgramSession session = Http2Module.of(context).session();
        BiConsumer<Loop, byte[]> log = Http2Module.configuring(
                context, () -> session.accessLog(target.asString().decodeString()));
        return context.runtime.newProc(Block.Type.PROC, Blocks.of(context, (inner, texts) -> {
            byte[] line = texts[0].asString().getBytes();
            Loop loop = Waits.loop(inner);
            Waits.post(inner, loop, () -> log.accept(loop, line));
            return inner.nil;
        }));
    }
}
