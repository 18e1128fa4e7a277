package d2o.loop;

import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.IoRegistration;
import io.netty.channel.uring.IoUringIoHandler;
import java.util.concurrent.CompletableFuture;

/**
 * Netty's io_uring handler, made safe to shut down. In 4.2.21 it can free the buffer of its wake-up read while that
 * read is in flight, and the process then aborts on a corrupt heap. With a wake-up pending, it waits for the read.
 */
record UringHandler(IoHandler netty) implements IoHandler {
    static IoHandlerFactory factory() {
        IoHandlerFactory netty = IoUringIoHandler.newFactory();
        return executor -> new UringHandler(netty.newHandler(executor));
    }

    @Override
    public void destroy() {
        // A wake-up from the loop's own thread would be ignored.
        CompletableFuture.runAsync(netty::wakeup, Thread.ofPlatform()::start).join();
        netty.destroy();
    }

    @Override
    public void initialize() {
        netty.initialize();
    }

    @Override
    public int run(IoHandlerContext context) {
        return netty.run(context);
    }

    @Override
    public void prepareToDestroy() {
        netty.prepareToDestroy();
    }

    @Override
    public IoRegistration register(IoHandle handle) throws Exception {
        return netty.register(handle);
    }

    @Override
    public void wakeup() {
        netty.wakeup();
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> type) {
        return netty.isCompatible(type);
    }
}
