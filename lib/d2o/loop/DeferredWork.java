package d2o.loop;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;

/** Work that a loop puts off until it has read the input at hand, so as to do much of one kind together. */
public final class DeferredWork {
    private final Executor loop;
    private final Queue<Runnable> tasks = new ArrayDeque<>();
    private boolean scheduled;
    private boolean running;

    DeferredWork(Executor loop) {
        this.loop = loop;
    }

    public void add(Runnable task) {
        tasks.add(task);
        schedule();
    }

    /** For a caller that is about to flush, or cannot go on without it. Returns whether there was any work. */
    public boolean runNow() {
        if (running || tasks.isEmpty()) return false;
        running = true;
        try {
            // What these defer in turn must let the responses out first.
            for (int left = tasks.size(); left > 0; left--) tasks.remove().run();
        } finally {
            running = false;
            if (!tasks.isEmpty()) schedule();
        }
        return true;
    }

    private void schedule() {
        if (scheduled || running) return;
        scheduled = true;
        loop.execute(() -> {
            scheduled = false;
            runNow();
        });
    }
}
