package d2o.server;

import static java.util.concurrent.TimeUnit.SECONDS;

import d2o.core.settings.Settings;
import d2o.loop.Platform;
import d2o.server.connection.Connections;
import d2o.server.listen.BoundListener;
import d2o.server.listen.CurrentListenerConfig;
import d2o.server.listen.ListenAddress;
import d2o.server.listen.ListenerConfig;
import d2o.server.quic.QuicListener;
import d2o.server.reload.Generation;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;

/**
 * Accepts connections while there is room for them. It has a thread of its own, so that a script that holds one loop
 * cannot keep clients from the others.
 */
final class Acceptor implements AutoCloseable {
    private record Accepted(Channel channel, CurrentListenerConfig currentConfig) {}

    private final Platform platform;
    private final Connections connections;
    private final EventLoopGroup thread;
    private volatile List<BoundListener> listeners = List.of();

    /** Transports accept in batches, so the rest of one batch may arrive after a pause. */
    private final Queue<Accepted> surplus = new ArrayDeque<>();

    private volatile boolean full;
    private boolean backingOff;
    private boolean running;

    Acceptor(Platform platform) {
        this.platform = platform;
        this.connections = new Connections(platform, this::onConnectionClosed);
        ThreadFactory factory = task -> new FastThreadLocalThread(task, "d2o-accept");
        this.thread = new MultiThreadIoEventLoopGroup(1, factory, platform.io().handlers());
    }

    Connections connections() {
        return connections;
    }

    /**
     * One listener for each listener config, in their order: the present one on that endpoint, or else a new one, which is
     * bound but accepts nothing before {@link #switchTo}. Those of the first config are only reserved.
     */
    List<BoundListener> listenersFor(Generation next) {
        Map<ListenAddress, BoundListener> present = new HashMap<>();
        listeners.forEach(listener ->
                present.put(listener.currentConfig().listenerConfig().endpoint(), listener));
        List<BoundListener> needed = new ArrayList<>();
        try {
            for (ListenerConfig listenerConfig : next.listenerConfigs().all()) {
                BoundListener kept = present.get(listenerConfig.endpoint());
                needed.add(kept == null ? bind(listenerConfig, next.site().settings()) : kept);
            }
            return needed;
        } catch (RuntimeException e) {
            discard(needed);
            throw e;
        }
    }

    private BoundListener bind(ListenerConfig listenerConfig, Settings global) {
        if (listenerConfig.endpoint() instanceof ListenAddress.Udp)
            return new QuicListener(platform, connections, listenerConfig);
        StreamListener listener = new StreamListener(this, listenerConfig, platform);
        if (listeners.isEmpty()) listener.reserve(global);
        else listener.listen(global, false);
        return listener;
    }

    /** Closes those that are not in use. */
    void discard(List<BoundListener> candidates) {
        candidates.stream().filter(listener -> !listeners.contains(listener)).forEach(BoundListener::close);
    }

    /** @param needed from {@link #listenersFor} */
    void switchTo(List<BoundListener> needed, Generation next) {
        List<BoundListener> former = listeners;
        List<ListenerConfig> listenerConfigs = next.listenerConfigs().all();
        for (int i = 0; i < needed.size(); i++) {
            if (needed.get(i) instanceof StreamListener listener) listener.updateSocketFile(listenerConfigs.get(i));
        }
        // On this thread, so that each loop gets every connection of the old config before it is told to move them.
        thread.submit(() -> {
                    for (int i = 0; i < needed.size(); i++)
                        needed.get(i).currentConfig().switchTo(listenerConfigs.get(i));
                    former.stream()
                            .filter(each -> !needed.contains(each))
                            .forEach(gone -> gone.currentConfig().retire());
                    listeners = List.copyOf(needed);
                    platform.counters().set("listeners", needed.size());
                    connections.switchTo(next.site().settings());
                    admit();
                })
                .syncUninterruptibly();
        discard(former);
    }

    void start() {
        thread.scheduleWithFixedDelay(connections::shedIdle, 1, 1, SECONDS);
        thread.execute(() -> {
            running = true;
            admit();
        });
    }

    /** Stops listening, then waits for the connections to finish their requests. */
    @Override
    public void close() {
        thread.submit(() -> {
                    running = false;
                    admit();
                })
                .awaitUninterruptibly();
        listeners.forEach(BoundListener::close);
        thread.shutdownGracefully(0, 1, SECONDS).awaitUninterruptibly();
        connections.close();
    }

    EventLoop eventLoop() {
        return thread.next();
    }

    void accepted(Channel channel, CurrentListenerConfig currentConfig) {
        surplus.add(new Accepted(channel, currentConfig));
        admit();
    }

    /** Trying again at once would spin: the usual cause is that descriptors have run out. */
    void failed(String message) {
        if (backingOff || !running) return;
        platform.errorLog().log(message + "; trying again in a second");
        backingOff = true;
        admit();
        thread.schedule(
                () -> {
                    backingOff = false;
                    admit();
                },
                1,
                SECONDS);
    }

    private void admit() {
        // Set before looking, so that a connection that closes meanwhile is sure to wake us.
        full = true;
        while (!surplus.isEmpty() && (!running || connections.hasRoom())) {
            Accepted next = surplus.remove();
            if (running && !next.currentConfig().isRetired()) connections.add(next.channel(), next.currentConfig());
            else next.channel().unsafe().closeForcibly();
        }
        boolean room = surplus.isEmpty() && connections.hasRoom();
        full = !room;
        for (BoundListener listener : listeners) listener.setAccepting(running && room && !backingOff);
    }

    private void onConnectionClosed() {
        if (!full) return;
        try {
            thread.execute(this::admit);
        } catch (RejectedExecutionException _) {
            // The server is stopping, so there is nothing to resume.
        }
    }
}
