package d2o.ruby.stock;

import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Error.argumentError;

import d2o.ruby.fiber.OffloadPool;
import d2o.ruby.fiber.Waits;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Locale;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jruby.RubyArray;
import org.jruby.RubyIO;
import org.jruby.RubyModule;
import org.jruby.RubyProc;
import org.jruby.RubyTime;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** The methods of {@code H2O::Native} that {@code ruby/d2o/stock/} is built on. JRuby calls them, so they are public. */
public final class StockMethods {
    private StockMethods() {}

    /** {@code watch_io(type, use, names)}: says what these methods of an IO class do. */
    @JRubyMethod(name = "watch_io", meta = true)
    public static IRubyObject watchIo(
            ThreadContext context, IRubyObject self, IRubyObject type, IRubyObject kind, IRubyObject names) {
        IoOperation use = use(kind);
        for (IRubyObject name : names.convertToArray().toJavaArray(context)) {
            WrappedMethod.wrap(
                    context,
                    (RubyModule) type,
                    name.asJavaString(),
                    (caller, io, _, original) -> using(caller, (RubyIO) io, use, false, original));
        }
        return context.nil;
    }

    /** {@code using_io(io, use, buffered) { }}: the same for a layer that works on an IO's descriptor by itself. */
    @JRubyMethod(name = "using_io", meta = true)
    public static IRubyObject usingIo(
            ThreadContext context,
            IRubyObject self,
            IRubyObject io,
            IRubyObject kind,
            IRubyObject buffered,
            Block block) {
        return using(context, (RubyIO) io, use(kind), buffered.isTrue(), () -> block.yieldSpecific(context));
    }

    /** True, or false if the time ran out. For an IO that only JRuby can wait on, nil. */
    @JRubyMethod(name = "wait_readable", meta = true)
    public static IRubyObject waitReadable(ThreadContext context, IRubyObject self, IRubyObject io, IRubyObject time) {
        ManagedIo descriptor = ManagedIo.of(context, (RubyIO) io);
        if (descriptor == null || !((RubyIO) io).getOpenFile().isReadable()) return context.nil;
        return asBoolean(context, descriptor.waitReadable(context, nanos(context, time)));
    }

    @JRubyMethod(name = "wait_writable", meta = true)
    public static IRubyObject waitWritable(ThreadContext context, IRubyObject self, IRubyObject io, IRubyObject time) {
        RubyIO target = ((RubyIO) io).GetWriteIO();
        ManagedIo descriptor = ManagedIo.of(context, target);
        if (descriptor == null || !target.getOpenFile().isWritable()) return context.nil;
        return asBoolean(context, descriptor.awaitRoom(context, nanos(context, time)));
    }

    @JRubyMethod(name = "guard_monitor", meta = true)
    public static IRubyObject guardMonitor(ThreadContext context, IRubyObject self, IRubyObject monitor) {
        Locks.defineForMonitor(context, (RubyModule) monitor);
        return context.nil;
    }

    @JRubyMethod(name = "descriptors?", meta = true)
    public static IRubyObject hasDescriptors(ThreadContext context, IRubyObject self) {
        return asBoolean(context, IoReadiness.isAvailable());
    }

    /** {@code connect(socket, [ip, port], [ip, port] or nil, timeout)}: false if the time ran out. */
    @JRubyMethod(required = 4, meta = true)
    public static IRubyObject connect(ThreadContext context, IRubyObject self, IRubyObject[] args) {
        InetSocketAddress local = args[2].isNil() ? null : address(context, args[2]);
        return asBoolean(
                context,
                TcpConnector.connect(
                        context, (RubyIO) args[0], address(context, args[1]), local, nanos(context, args[3])));
    }

    /** Unlike {@code sleep}, this may return early, and goes on when the client leaves. */
    @JRubyMethod(meta = true)
    public static IRubyObject pause(ThreadContext context, IRubyObject self, IRubyObject what, IRubyObject time) {
        long nanos = nanos(context, time);
        Waits.parkAsStock(context, what.asJavaString(), () -> LockSupport.parkNanos(nanos));
        return context.nil;
    }

    /** Keeps the {@code close} of a {@code popen} pipe from waiting for the child. */
    @JRubyMethod(meta = true)
    public static IRubyObject disown(ThreadContext context, IRubyObject self, IRubyObject pipe) {
        ((RubyIO) pipe).getOpenFile().setProcess(null);
        return pipe;
    }

    @JRubyMethod(name = "looking_up", meta = true)
    public static IRubyObject lookingUp(ThreadContext context, IRubyObject self, Block block) {
        return offload(context, StockLibrary.of(context).lookUps, "a name look-up", block);
    }

    @JRubyMethod(meta = true)
    public static IRubyObject connecting(ThreadContext context, IRubyObject self, Block block) {
        return offload(context, StockLibrary.of(context).unixConnects, "a connection", block);
    }

    @JRubyMethod(meta = true)
    public static IRubyObject requiring(ThreadContext context, IRubyObject self, IRubyObject feature, Block block) {
        return StockLibrary.of(context).require(context, feature.asJavaString(), () -> block.yieldSpecific(context));
    }

    private static IRubyObject using(
            ThreadContext context, RubyIO io, IoOperation use, boolean buffered, Supplier<IRubyObject> call) {
        if (io.getOpenFile() == null) return call.get();
        RubyIO target = use.isOnWriteSide() ? io.GetWriteIO() : io;
        ManagedIo descriptor = use.isClosing() ? ManagedIo.ifInUse(target) : ManagedIo.of(context, target);
        return descriptor == null ? call.get() : descriptor.use(context, use, buffered, call);
    }

    private static IRubyObject offload(ThreadContext context, OffloadPool threads, String what, Block block) {
        RubyProc work = context.runtime.newProc(Block.Type.PROC, block);
        return threads.run(context, what, work::call);
    }

    private static IoOperation use(IRubyObject name) {
        return IoOperation.valueOf(name.asJavaString().toUpperCase(Locale.ROOT));
    }

    private static long nanos(ThreadContext context, IRubyObject seconds) {
        return seconds.isNil() ? IoReadiness.FOREVER : (long) (RubyTime.convertTimeInterval(context, seconds) * 1e9);
    }

    private static InetSocketAddress address(ThreadContext context, IRubyObject pair) {
        RubyArray<?> parts = pair.convertToArray();
        try {
            return new InetSocketAddress(
                    InetAddress.ofLiteral(parts.entry(0).asJavaString()),
                    parts.entry(1).convertToInteger().asInt(context));
        } catch (IllegalArgumentException e) {
            throw argumentError(context, e.getMessage());
        }
    }
}
