package d2o.ruby.rack;

import d2o.core.CoreSettings;
import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Response;
import d2o.protocol.hijack.HijackRelay;
import d2o.ruby.body.HijackedIo;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.Blocks;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jruby.RubyHash;
import org.jruby.api.Create;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** {@code rack.hijack} for one request: full, by a call from its env, or partial, by a header of its response. */
final class RackHijack {
    private static final String WAITING_FOR = "a hijacked connection";

    private final RackCall call;
    private volatile @Nullable HijackedIo io;

    /** Confined to the loop. */
    private @Nullable HijackRelay relay;

    RackHijack(RackCall call) {
        this.call = call;
    }

    /** The value of {@code env["rack.hijack"]}. */
    IRubyObject callable(ThreadContext context, RubyHash env) {
        return context.runtime.newProc(Block.Type.PROC, Blocks.of(context, (caller, _) -> {
            Exchange exchange = call.exchange();
            // The status is only for filters and the log.
            IRubyObject taken = io != null
                    ? io
                    : take(
                            caller,
                            false,
                            Body.UNKNOWN_LENGTH,
                            body -> exchange.respond(new Response(101, new Headers(), body)));
            env.op_aset(caller, Create.newString(caller, "rack.hijack_io"), taken); // Rack 2's place for it.
            return taken;
        }));
    }

    boolean isTaken() {
        return io != null;
    }

    /** @see HijackRelay#start */
    IRubyObject take(ThreadContext context, boolean sendsHead, long length, Consumer<Body> respond) {
        // What follows the body is the application's to read, so the body must be out of the way.
        if (call.request().hasBody()) call.input().awaitEnd(context);
        CompletableFuture<HijackRelay> connected = new CompletableFuture<>();
        HijackedIo taken = new HijackedIo(context, call.bridge().hijackedIoClass, connect(context, connected));
        io = taken;
        HijackRelay opened = connected.join();
        CompletableFuture<Boolean> started = new CompletableFuture<>();
        call.answer(
                () -> {
                    relay = opened;
                    opened.start(sendsHead, length, respond);
                    started.complete(true);
                },
                () -> {
                    opened.close();
                    started.complete(false);
                });
        // A relay that has not started has nowhere to put what the application writes.
        Waits.await(context, started, WAITING_FOR);
        return taken;
    }

    /** Called on the loop when the application has failed, and so will never close its end. */
    void abort() {
        if (relay != null) relay.close();
    }

    /** Java has no socketpair. The listener is in a private folder, and is gone once the loop has connected to it. */
    private SocketChannel connect(ThreadContext context, CompletableFuture<HijackRelay> connected) {
        try {
            Path folder = Files.createTempDirectory(
                    call.snapshot().site().settings().get(CoreSettings.TEMP_BUFFER_PATH), "d2o");
            Path path = folder.resolve("s");
            try (var listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
                listener.bind(UnixDomainSocketAddress.of(path));
                call.post(() -> {
                    Exchange exchange = call.exchange();
                    Duration silenceLimit = exchange.route().settings().get(Job.CLIENT_LEFT_TIMEOUT);
                    HijackRelay.connect(exchange, path, silenceLimit, connected);
                });
                Waits.await(context, connected, WAITING_FOR);
                return listener.accept();
            } finally {
                Files.deleteIfExists(path);
                Files.delete(folder);
            }
        } catch (IOException e) {
            throw HijackRelay.failure(e);
        }
    }
}
