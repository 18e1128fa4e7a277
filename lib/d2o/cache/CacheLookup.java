package d2o.cache;

import static io.netty.handler.codec.http.HttpHeaderNames.AGE;
import static io.netty.handler.codec.http.HttpHeaderNames.RANGE;
import static java.util.Objects.requireNonNull;

import d2o.cache.content.CachedContent;
import d2o.cache.content.StoredContent;
import d2o.cache.key.CacheKey;
import d2o.cache.key.CachingRules;
import d2o.core.Fetcher;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Validators;
import d2o.loop.Loop;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One request's way through the cache: it is answered from the store, waits for a fetch that is under way, or begins
 * one. Confined to its loop.
 */
final class CacheLookup implements Fetcher.Call {
    /** A request that has waited this often for a response that did not suit it fetches its own. */
    private static final int MAX_WAITS = 2;

    private enum State {
        WAITING,

        /** Has its own fill's response, of which it cannot cut a range before it knows the length. */
        AWAITING_LENGTH,

        ANSWERED,

        /** Was cancelled, or was answered before its fill began. */
        DETACHED
    }

    final Loop loop;
    final Request request;
    final RequestDirectives directives;
    final CachingRules rules;
    final CacheKey key;
    final Fetcher origin;
    final Fetcher.Listener listener;

    private final HttpCache cache;
    private final CacheStore store;
    private State state = State.WAITING;
    private @Nullable CacheResult result;
    private @Nullable CacheEntry stale;
    private @Nullable CacheFill own;
    private @Nullable PendingEntry joined;
    private @Nullable Consumer<StoredContent> whenWhole;
    private String reason = "uri-miss";
    private int waits;
    private boolean ownIsJoinable;
    private boolean ownIsWhole;

    CacheLookup(
            HttpCache cache,
            CachingRules rules,
            Fetcher origin,
            Loop loop,
            Request request,
            Fetcher.Listener listener) {
        this.cache = cache;
        this.store = cache.store();
        this.rules = rules;
        this.origin = origin;
        this.loop = loop;
        this.request = request;
        this.listener = listener;
        this.directives = RequestDirectives.of(request.headers());
        this.key = rules.key(request);
    }

    /** The statuses that {@code stale-if-error} covers (RFC 5861, 4). */
    static boolean isServerError(int status) {
        return status == 500 || (status >= 502 && status <= 504);
    }

    void start() {
        CacheKey variantKey = key;
        CacheValue value = store.get(key);
        if (value instanceof Vary vary) {
            variantKey = key.narrowedBy(vary.select(request.headers()));
            value = store.get(variantKey);
            reason = "vary-miss";
        }
        stale = value instanceof CacheEntry found && directives.mayShare(found.head.freshness) ? found : null;
        if (stale == null) {
            forward(variantKey, value);
            return;
        }
        CacheEntry entry = stale;
        long age = entry.head.age(System.nanoTime());
        boolean fresh = entry.head.timeToLive(age) > 0;
        if (!directives.accepts(entry.head, age)) {
            reason = fresh ? "request" : "stale";
            if (!directives.acceptsWhileRevalidating(entry.head, age)) {
                forward(variantKey, value);
                return;
            }
            revalidateInBackground(variantKey, entry);
        }
        serve(entry.head, entry.head.fieldsOfHit(age), entry.content, fresh ? CacheResult.HIT : CacheResult.STALE);
    }

    @Override
    public void cancel() {
        if (state != State.WAITING && state != State.AWAITING_LENGTH) return;
        state = State.DETACHED;
        if (joined != null) joined.leave(this);
        if (own != null) own.onInitiatorLeft(ownIsJoinable);
    }

    @Override
    public @Nullable String logVariable(String name) {
        if (name.equals(HttpCache.LOG_VARIABLE)) return result == null ? null : result.label;
        return own == null ? null : own.logVariable(name);
    }

    private void revalidateInBackground(CacheKey variantKey, CacheEntry entry) {
        CacheLookup background = new CacheLookup(cache, rules, origin, loop, request, listener);
        background.state = State.DETACHED;
        CacheFill fill = new CacheFill(cache, background, waitingKey(variantKey), entry);
        if (fill.pending.offer() == null) fill.startInBackground();
    }

    /** Responses to requests with credentials are seldom shareable, which must not count against the others. */
    CacheKey waitingKey(CacheKey variantKey) {
        return directives.authorized() ? variantKey.narrowedBy("\nauthorized") : variantKey;
    }

    /** @param seen what the store had under {@code variantKey} */
    private void forward(CacheKey variantKey, @Nullable CacheValue seen) {
        if (directives.control().has("only-if-cached")) {
            if (directives.control().has("stale-if-error") && serveStale(0)) return;
            deliver(Response.text(504, "not in the cache"), CacheResult.MISS);
            return;
        }
        CacheKey waitingKey = waitingKey(variantKey);
        CacheFill fill = new CacheFill(cache, this, waitingKey, stale);
        boolean unshareable = store.wasUnshareable(waitingKey);
        if (unshareable
                || waits >= MAX_WAITS
                || !rules.mayWait()
                || directives.control().has("no-store")) {
            begin(fill, false, stale != null || !unshareable);
            return;
        }
        PendingEntry running = fill.pending.offer();
        if (running != null) {
            waitFor(running);
        } else if (Objects.equals(seen, store.get(variantKey))) {
            begin(fill, true, true);
        } else {
            fill.abandon(); // Another loop has stored the response in the meantime.
            waits++;
            start();
        }
    }

    private void begin(CacheFill fill, boolean joinable, boolean whole) {
        state = State.WAITING;
        own = fill;
        ownIsJoinable = joinable;
        ownIsWhole = whole;
        fill.start(whole);
    }

    // Another request's fetch.

    private void waitFor(PendingEntry pending) {
        waits++;
        joined = pending;
        FillOutcome outcome = pending.join(this);
        if (outcome == null) return;
        // The head has come already, so it may be older than this request allows.
        boolean tooOld = outcome instanceof FillOutcome.Shared shared
                && !directives.accepts(shared.head(), shared.head().age(System.nanoTime()));
        onOutcome(tooOld ? new FillOutcome.Unshared(0) : outcome);
    }

    void onOutcome(FillOutcome outcome) {
        if (state != State.WAITING) return;
        joined = null;
        switch (outcome) {
            case FillOutcome.Shared shared -> {
                if (!serveShared(shared)) start();
            }
            case FillOutcome.Unshared(int status) -> {
                if (isServerError(status) && serveStale(status)) return;
                waits = MAX_WAITS;
                start();
            }
            case FillOutcome.Failed(Failure failure) -> {
                if (!serveStale(0)) fail(failure);
            }
            case FillOutcome.Discarded _ -> start();
        }
    }

    private boolean serveShared(FillOutcome.Shared shared) {
        StoredHead head = shared.head();
        long age = head.age(System.nanoTime());
        if (head.timeToLive(age) <= 0 || needsLength(head, shared.content())) {
            waits = MAX_WAITS;
            return false;
        }
        if (!directives.mayShare(head.freshness) || !shared.selection().equals(head.vary.select(request.headers())))
            return false;
        Headers fields = head.fields()
                .add(AGE, Long.toString(age))
                .add(CacheStatus.NAME, forwarded(shared.originStatus(), "; collapsed"));
        return serve(head, fields, shared.content(), CacheResult.HIT);
    }

    // Its own fetch.

    boolean isWaiting() {
        return state == State.WAITING;
    }

    boolean isListening() {
        return state != State.DETACHED;
    }

    /** Takes ownership of {@code fields}, which may hold what is for this client alone. */
    void onOwnContent(StoredHead head, Headers fields, CachedContent content, int originStatus, boolean stored) {
        if (state != State.WAITING) return;
        fields.add(CacheStatus.NAME, forwarded(originStatus, stored ? "; stored" : ""));
        CacheResult outcome = originStatus == 304 ? CacheResult.REVALIDATED : CacheResult.MISS;
        // An origin that was shown the range has ignored it, and asking again would not help.
        if (ownIsWhole && needsLength(head, content)) {
            state = State.AWAITING_LENGTH;
            whenWhole = whole -> serve(head, fields, whole, outcome);
        } else {
            serve(head, fields, content, outcome);
        }
    }

    /** @param content null if it will never be whole */
    void onOwnContentSettled(@Nullable StoredContent content) {
        if (state != State.AWAITING_LENGTH) return;
        if (content == null) fetchAsAsked();
        else requireNonNull(whenWhole).accept(content);
    }

    /** Takes ownership of a response that is not for others. */
    void onOwnResponse(Response response) {
        int status = response.status();
        boolean widened = ownIsWhole && status == 200;
        if (state != State.WAITING || (isServerError(status) && serveStale(status))) {
            response.body().close(null);
        } else if (widened && Validators.of(response.headers()).isKnownTo(request.headers())) {
            response.body().close(null);
            passOn(StoredResponses.notModified(response.headers()), status);
        } else if (request.isHead()) {
            response.body().close(null);
            passOn(response.withBody(Body.omitted(response.body().length())), status);
        } else if (widened && request.headers().contains(RANGE)) {
            response.body().close(null);
            fetchAsAsked();
        } else {
            passOn(response, status);
        }
    }

    void onOwnFailure(Failure failure) {
        if (state != State.WAITING) warn(failure.detail());
        else if (!mayServeStale(false)) fail(failure);
        else {
            warn(failure.detail() + "; a stale response was served");
            serveStale(0);
        }
    }

    void warn(String message) {
        if (isListening()) listener.onWarning(message);
        else loop.platform().errorLog().log("while filling the cache for " + key.describe() + ": " + message);
    }

    /** The origin is better at cutting a range from a response that cannot be kept. */
    private void fetchAsAsked() {
        stale = null;
        begin(new CacheFill(cache, this, waitingKey(key), null), false, false);
    }

    // The answer.

    private boolean needsLength(StoredHead head, CachedContent content) {
        return head.status == 200 && request.headers().contains(RANGE) && content.length() == Body.UNKNOWN_LENGTH;
    }

    private boolean mayServeStale(boolean reached) {
        return stale != null && directives.acceptsAfterError(stale.head, stale.head.age(System.nanoTime()), reached);
    }

    /** @param originStatus 0 if the origin gave no response */
    private boolean serveStale(int originStatus) {
        CacheEntry entry = stale;
        if (entry == null || !mayServeStale(originStatus != 0)) return false;
        long age = entry.head.age(System.nanoTime());
        String detail = originStatus == 0 ? "; detail=unreachable" : "; fwd-status=" + originStatus;
        Headers fields = entry.head
                .fields()
                .add(AGE, Long.toString(age))
                .add(CacheStatus.NAME, CacheStatus.forwarded(reason + detail + "; ttl=" + entry.head.timeToLive(age)));
        return serve(entry.head, fields, entry.content, CacheResult.STALE);
    }

    private boolean serve(StoredHead head, Headers fields, CachedContent content, CacheResult outcome) {
        Response response = StoredResponses.answer(loop, request, head, fields, content);
        if (response != null) deliver(response, outcome);
        return response != null;
    }

    private void passOn(Response response, int originStatus) {
        deliver(response.header(CacheStatus.NAME, forwarded(originStatus, "")), CacheResult.MISS);
    }

    private String forwarded(int originStatus, String parameters) {
        return CacheStatus.forwarded(reason + (stale == null ? "" : "; fwd-status=" + originStatus) + parameters);
    }

    private void deliver(Response response, CacheResult outcome) {
        conclude(outcome);
        if (rules.facesClient()) removeSurrogateFields(request, response.headers());
        listener.onResponse(response);
    }

    /** They are addressed to surrogates, so they go on only to a client that says it is one. */
    static void removeSurrogateFields(Request request, Headers response) {
        if (request.headers().contains("surrogate-capability")) return;
        response.remove("surrogate-control").remove("surrogate-key");
    }

    private void fail(Failure failure) {
        conclude(CacheResult.MISS);
        listener.onFailure(failure);
    }

    private void conclude(CacheResult outcome) {
        state = State.ANSWERED;
        result = outcome;
        stale = null;
        store.counters.count(outcome);
    }
}
