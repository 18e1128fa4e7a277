package d2o.cache;

import static java.util.Objects.requireNonNull;

import d2o.cache.content.ArrivingContent;
import d2o.cache.content.CachedContent;
import d2o.cache.content.StoredContent;
import d2o.cache.key.CacheKey;
import d2o.cache.policy.Freshness;
import d2o.cache.policy.Sharing;
import d2o.cache.policy.StoragePolicy;
import d2o.core.Fetcher;
import d2o.core.Timeline.Step;
import d2o.http.Body;
import d2o.http.CacheControl;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One fetch from an origin, confined to its loop. It belongs to the cache: it goes on when the request that began it
 * has gone, and requests on any loop may wait for its {@link PendingEntry}.
 */
final class CacheFill implements Fetcher.Listener, ArrivingContent.Observer {
    final PendingEntry pending;

    private final HttpCache cache;
    private final CacheStore store;
    private final CacheLookup initiator;
    private final StoragePolicy policy;

    /** Let go at the end, as the request that began the fill may last much longer. */
    private @Nullable CacheEntry stale;

    private Fetcher.Call call = Fetcher.Call.DONE;
    private long sentAt;
    private int fetches;
    private boolean validating;
    private boolean headOnly;
    private boolean answered;
    private boolean finished;
    private boolean unattended;

    /** @param stale the stored response that it may confirm or replace */
    CacheFill(HttpCache cache, CacheLookup initiator, CacheKey waitingKey, @Nullable CacheEntry stale) {
        this.cache = cache;
        this.store = cache.store();
        this.initiator = initiator;

        this.stale = stale;

        this.policy = initiator.rules.policy();
        this.pending = new PendingEntry(
                store,
                initiator.key,
                waitingKey,
                initiator.rules.purgeLabels(initiator.request),
                stale == null ? List.of() : stale.head.tags);
    }

    /** @param whole whether to ask for the whole response, whatever method, conditions and range the client has set */
    void start(boolean whole) {
        store.register(pending);
        cache.onFillStarted();
        send(whole, stale != null);
    }

    /** Sends those who wait for it back to the store. */
    void abandon() {
        pending.publish(new FillOutcome.Discarded());
    }

    void startInBackground() {
        if (policy.sharing() == Sharing.EXPLICIT) endWithLastWaiter();
        start(true);
        goOnUnattended();
    }

    /** The request that began it has stopped waiting. */
    void onInitiatorLeft(boolean mayBeShared) {
        if (!mayBeShared) {
            cancel();
        } else if (policy.sharing() == Sharing.EXPLICIT) {
            // A script may answer this, and has no timeout of its own. So it lasts only while somebody waits for it.
            endWithLastWaiter();
            pending.withdraw();
            cancelIfUnwanted();
        } else {
            goOnUnattended();
        }
    }

    private void goOnUnattended() {
        if (answered || finished) return;
        unattended = cache.admitUnattendedFill();
        if (!unattended) cancel();
    }

    private void endWithLastWaiter() {
        pending.whenWaiterLeaves(() -> initiator.loop.execute(this::cancelIfUnwanted));
    }

    private void cancelIfUnwanted() {
        if (!pending.hasWaiters()) cancel();
    }

    private void cancel() {
        if (answered || finished) return;
        call.cancel();
        abandon();
        finish();
    }

    @Nullable
    String logVariable(String name) {
        return call.logVariable(name);
    }

    private void send(boolean whole, boolean validating) {
        Headers headers = initiator.request.headers().copy();
        if (whole) {
            headers.remove("range").remove("if-range").remove("if-none-match").remove("if-modified-since");
        }
        if (validating) requireNonNull(stale).head.addConditionsTo(headers);
        announceSurrogate(headers);
        this.validating = validating;
        this.headOnly = !whole && initiator.request.isHead();
        sentAt = System.nanoTime();
        int fetch = ++fetches;
        Request request = initiator
                .request
                .withMethod(headOnly ? "HEAD" : "GET")
                .withHeaders(headers)
                .withBody(Body.EMPTY);
        try {
            Fetcher.Call started = initiator.origin.fetch(initiator.loop, request, this);
            if (fetch == fetches) call = started;
        } catch (RuntimeException e) {
            if (answered) throw e;
            onFailure(Failure.of(e));
        }
    }

    private static void announceSurrogate(Headers request) {
        String name = CacheControl.SURROGATE_NAME + "=";
        if (request.tokens("surrogate-capability").stream().noneMatch(item -> item.startsWith(name))) {
            request.append("surrogate-capability", name + "\"Surrogate/1.0\"");
        }
    }

    @Override
    public void onResponse(Response response) {
        if (!response.headers().contains("date")) {
            response.header("date", initiator.loop.clock().httpDate(System.nanoTime()));
        }
        if (response.status() == 304 && validating) confirm(requireNonNull(stale), response);
        else if (headOnly || standsInForError(response.status())) passOn(response);
        else receive(response);
    }

    @Override
    public void onFailure(Failure failure) {
        answered = true;
        pending.publish(new FillOutcome.Failed(failure));
        finish();
        initiator.onOwnFailure(failure);
    }

    /** An error must not take the place of a response that may be served instead of it. */
    private boolean standsInForError(int status) {
        return stale != null
                && CacheLookup.isServerError(status)
                && initiator.directives.acceptsAfterError(stale.head, stale.head.age(System.nanoTime()), true);
    }

    private void confirm(CacheEntry entry, Response notModified) {
        notModified.body().close(null);
        Headers fields = entry.head.updatedBy(notModified.headers());
        if (fields == null) {
            send(true, false);
            return;
        }
        answered = true;
        // The cookie is for this client, and the content is still the one that was stored without it.
        StoredHead head = shareableHead(entry.head.status, fields.copy().remove("set-cookie"));
        if (head == null) {
            dropStale();
            publishUnshared(entry.head.status);
        } else {
            publishShared(head, entry.content, 304);
            pending.keep(entry.content);
        }
        finish();
        initiator.onOwnContent(head == null ? entry.head : head, fields, entry.content, 304, head != null);
    }

    private void receive(Response response) {
        Body body = response.body();
        StoredHead head =
                body.length() > store.maxResponseBytes() ? null : shareableHead(response.status(), response.headers());
        if (head == null) {
            if (response.status() < 500) dropStale();
            passOn(response);
            return;
        }
        answered = true;
        ByteBuf whole = body.length() >= 0 ? body.takeWhole() : null;
        if (whole != null) {
            StoredContent content = new StoredContent(ByteBufUtil.getBytes(whole), store.transit);
            whole.release();
            body.close(null);
            publishShared(head, content, head.status);
            onWhole(content);
            initiator.onOwnContent(head, response.headers(), content, head.status, true);
            return;
        }
        ArrivingContent content =
                new ArrivingContent(initiator.loop, body, store.maxResponseBytes(), store.transit, this);
        publishShared(head, content, head.status);
        try {
            initiator.onOwnContent(head, response.headers(), content, head.status, true);
        } finally {
            content.start();
        }
    }

    private void passOn(Response response) {
        answered = true;
        publishUnshared(response.status());
        finish();
        initiator.onOwnResponse(response);
    }

    /** Borrows {@code fields}. Null if the response is not for others. */
    private @Nullable StoredHead shareableHead(int status, Headers fields) {
        if (initiator.directives.control().has("no-store")) return null;
        Headers shared = fields.copy();
        StoragePolicy.unsharedFields(fields).forEach(shared::remove);
        Headers judged = initiator.rules.fieldsToJudge(status, shared);
        if (judged == null) return null;
        long now = System.nanoTime();
        Freshness freshness =
                policy.judge(status, judged, initiator.loop.clock().at(now), Duration.ofNanos(now - sentAt));
        if (freshness == null || !initiator.directives.mayShare(freshness)) return null;
        Vary vary = Vary.of(judged);
        return vary.canMatch() ? new StoredHead(status, shared, vary, freshness) : null;
    }

    /** What one user with credentials is told says nothing about the response that the others share. */
    private void dropStale() {
        if (stale != null && !initiator.directives.authorized()) store.remove(stale);
    }

    private void publishShared(StoredHead head, CachedContent content, int originStatus) {
        String selection = head.vary.select(initiator.request.headers());
        pending.moveTo(initiator.waitingKey(initiator.key.narrowedBy(selection)));
        if (!selection.isEmpty() && !head.vary.equals(store.get(initiator.key))) store.put(initiator.key, head.vary);
        pending.noteShareable(head.isFresh(System.nanoTime()) || head.freshness.staleWhileRevalidate() > 0);
        pending.publish(new FillOutcome.Shared(head, content, selection, originStatus));
    }

    private void publishUnshared(int status) {
        // These answer one request's own wishes, and a stale copy that stands in for an error serves all who wait.
        // Nor does a fragment's error say what the next answer will be.
        boolean predictsNext = !headOnly
                && !(policy.sharing() == Sharing.EXPLICIT && CacheLookup.isServerError(status))
                && status != 206
                && status != 304
                && !initiator.directives.control().has("no-store")
                && !standsInForError(status);
        if (predictsNext) pending.noteShareable(false);
        pending.publish(new FillOutcome.Unshared(status));
    }

    @Override
    public void onWhole(StoredContent content) {
        pending.keep(content);
        finish();
        initiator.onOwnContentSettled(content);
    }

    @Override
    public void onTooLarge() {
        pending.noteShareable(false);
        dropStale();
        onBroken();
    }

    @Override
    public void onBroken() {
        finish();
        initiator.onOwnContentSettled(null);
    }

    private void finish() {
        if (finished) return;
        finished = true;
        stale = null;
        pending.withdraw();
        store.unregister(pending);
        cache.onFillEnded(unattended);
    }

    @Override
    public void onInformational(int status, Headers headers) {
        if (initiator.isWaiting()) initiator.listener.onInformational(status, headers);
    }

    @Override
    public void onStep(Step step) {
        if (initiator.isListening()) initiator.listener.onStep(step);
    }

    @Override
    public void onBackend(Url backend) {
        if (initiator.isWaiting()) initiator.listener.onBackend(backend);
    }

    @Override
    public void onWarning(String message) {
        initiator.warn(message);
    }
}
