package d2o.ruby.fiber;

import d2o.loop.Loop;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the jobs that arrive together, so that one Fiber can do them as a batch. That spares the switches, and keeps
 * first the protocol's code and then Ruby's in the CPU's cache. Only the loop and the Fibers that it carries touch it.
 */
final class JobBatcher {
    /** More would push the first ones out of that cache. */
    private static final int MAX_JOBS = 64;

    /** The responses of a batch leave at its end, and must not wait long for that. */
    private static final long BATCH_NANOS = 500_000;

    private final Loop loop;
    private final JobAdmission admission;
    private final Consumer<Job> starter;
    private final Queue<Job> jobs = new ArrayDeque<>();
    private long batchBegan;
    private boolean scheduled;

    /** @param starter gives an admitted job a Fiber, and runs that until it waits or has no further job */
    JobBatcher(Loop loop, JobAdmission admission, Consumer<Job> starter) {
        this.loop = loop;
        this.admission = admission;
        this.starter = starter;
    }

    void add(Job job) {
        jobs.add(job);
        if (jobs.size() >= MAX_JOBS) runBatch();
        scheduleBatch();
    }

    /** Called on the loop. Sees to it that the jobs which are gathered or queued get their batch. */
    void scheduleBatch() {
        if (scheduled || (jobs.isEmpty() && !admission.hasJobToStart())) return;
        scheduled = true;
        loop.deferred().add(() -> {
            runBatch();
            scheduled = false;
            scheduleBatch();
        });
    }

    /** An admitted job. Null if there is none, or the batch has had its time. */
    @Nullable
    Job nextInBatch() {
        if (jobs.isEmpty() && !admission.hasJobToStart()) return null;
        return System.nanoTime() - batchBegan > BATCH_NANOS ? null : next();
    }

    private void runBatch() {
        batchBegan = System.nanoTime();
        for (Job job = next(); job != null; job = nextInBatch()) starter.accept(job);
    }

    private @Nullable Job next() {
        Job job = admission.poll();
        if (job != null) return job;
        do job = jobs.poll();
        while (job != null && !admission.enterOrQueue(job));
        return job;
    }
}
