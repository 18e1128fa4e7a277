package d2o.protocol.http2;

import d2o.loop.Deadline;
import d2o.loop.Loop;
import d2o.protocol.wire.Peer;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Decides when a connection's requests may run. A stream that is reset frees its slot at once, while its handler may
 * take longer to stop, so abandoning streams costs credit: a client that runs low is slowed, and one that runs out is
 * sent away.
 */
final class StreamAdmission {
    private static final double CREDIT_PER_SECOND = 10;
    private static final double CREDIT_PER_FINISHED_REQUEST = 0.25;

    private final Loop loop;
    private final int maxRunning;
    private final double maxCredit;
    private final Deadline pause;
    private final Queue<Http2Transport> waiting = new ArrayDeque<>(0);
    private int running;
    private double credit;
    private long creditedAt = System.nanoTime();

    StreamAdmission(Peer peer) {
        loop = peer.loop();
        maxRunning = peer.setting(Http2Directives.MAX_RUNNING_REQUESTS);
        // Leaving a page abandons every open stream, and that alone is no abuse.
        maxCredit = 2.0 * Math.max(100, peer.setting(Http2Directives.MAX_STREAMS));
        credit = maxCredit;
        pause = new Deadline(loop, peer.setting(Http2Directives.DOS_DELAY), this::runWaiting);
    }

    /** Runs {@code request} now, or when a slot is free. */
    void admit(Http2Transport request) {
        if (waiting.isEmpty() && hasRoom()) run(request);
        else waiting.add(request);
    }

    void leave(Http2Transport request, boolean finished) {
        if (finished) credit = Math.min(maxCredit, credit + CREDIT_PER_FINISHED_REQUEST);
        if (!request.hasStarted()) {
            waiting.remove(request);
            return;
        }
        running--;
        if (!waiting.isEmpty()) loop.execute(this::runWaiting);
    }

    /** Returns false if the client has abandoned too many. */
    boolean noteAbandoned() {
        long now = System.nanoTime();
        credit = Math.min(maxCredit, credit + CREDIT_PER_SECOND * (now - creditedAt) / 1e9) - 1;
        creditedAt = now;
        if (credit < maxCredit / 2 && !pause.isRunning()) pause.restart();
        return credit >= 0;
    }

    void close() {
        waiting.clear();
        pause.cancel();
    }

    private boolean hasRoom() {
        return running < maxRunning && !pause.isRunning();
    }

    private void runWaiting() {
        while (!waiting.isEmpty() && hasRoom()) run(waiting.remove());
    }

    private void run(Http2Transport request) {
        running++;
        request.start();
    }
}
