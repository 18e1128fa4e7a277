package d2o.ruby.fiber;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The upstream calls and subrequests that a job and its tasks have open. Confined to their loop. */
public final class PendingCalls {
    public interface PendingCall {
        /** {@code job} has been cancelled. */
        void cancelIfFor(Job job);

        /** The job and all its tasks have finished: let go of whatever no script has asked for. */
        void detach();
    }

    private final Set<PendingCall> open = new LinkedHashSet<>();
    private final Set<Job> jobs = ConcurrentHashMap.newKeySet(2);
    private final AtomicReference<@Nullable MemoryAccount> memory = new AtomicReference<>();
    private final Job request;

    PendingCalls(Job request) {
        this.request = request;
        jobs.add(request);
    }

    /** Safe on a Fiber. */
    public MemoryAccount memory() {
        MemoryAccount account = memory.get();
        if (account != null) return account;
        MemoryAccount created = new MemoryAccount(request, jobs);
        if (!memory.compareAndSet(null, created) || jobs.isEmpty()) created.close();
        return requireNonNull(memory.get());
    }

    public void add(PendingCall pendingCall) {
        open.add(pendingCall);
    }

    public void remove(PendingCall pendingCall) {
        open.remove(pendingCall);
    }

    public boolean hasOtherThan(PendingCall pendingCall) {
        return open.size() > (open.contains(pendingCall) ? 1 : 0);
    }

    /** Safe on a Fiber. */
    PendingCalls shareWith(Job task) {
        jobs.add(task);
        return this;
    }

    void release(Job finished) {
        jobs.remove(finished);
        if (!jobs.isEmpty()) return;
        List.copyOf(open).forEach(PendingCall::detach);
        MemoryAccount account = memory.get();
        if (account != null) account.close();
    }

    void cancelThoseOf(Job job) {
        List.copyOf(open).forEach(pendingCall -> pendingCall.cancelIfFor(job));
    }
}
