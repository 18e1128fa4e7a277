package d2o.core;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Whether an exchange has ended, and the hooks that run when it does. Its body and its subrequests are released at
 * the end too, unless they are retained. This is also its link in {@link OpenExchanges}, which saves an object.
 */
public final class Lifetime extends OpenExchanges.Link {
    private final Exchange exchange;
    private @Nullable List<Runnable> endHooks;
    private @Nullable List<Runnable> releaseHooks;
    private boolean ended;
    private boolean retained;
    private boolean released;

    Lifetime(Exchange exchange) {
        this.exchange = exchange;
    }

    /** Keeps the request's body and subrequests open past the end, for a handler that goes on without its client. */
    public void retain() {
        retained = true;
    }

    /** Undoes {@link #retain}. Safe to call twice. */
    public void release() {
        retained = false;
        if (!ended || released) return;
        released = true;
        if (releaseHooks != null) releaseHooks.forEach(this::runGuarded);
        exchange.closeRequestBodies();
    }

    Exchange exchange() {
        return exchange;
    }

    boolean hasEnded() {
        return ended;
    }

    void markEnded() {
        ended = true;
        unlink();
    }

    void runEndHooks() {
        if (endHooks != null) endHooks.forEach(this::runGuarded);
        if (!retained) release();
    }

    void onEnd(Runnable hook) {
        if (ended) hook.run();
        else endHooks = with(endHooks, hook);
    }

    /** As {@link #onEnd}, for what {@link #retain} keeps open. */
    void onRelease(Runnable hook) {
        if (released) hook.run();
        else releaseHooks = with(releaseHooks, hook);
    }

    void forgetReleaseHook(Runnable hook) {
        if (!released && releaseHooks != null) releaseHooks.remove(hook);
    }

    /** One faulty hook must not keep the others from releasing what they hold. */
    void runGuarded(Runnable hook) {
        try {
            hook.run();
        } catch (RuntimeException e) {
            exchange.loop().platform().errorLog().log("while ending a request: " + e);
        }
    }

    private static List<Runnable> with(@Nullable List<Runnable> hooks, Runnable hook) {
        List<Runnable> all = hooks == null ? new ArrayList<>(2) : hooks;
        all.add(hook);
        return all;
    }
}
