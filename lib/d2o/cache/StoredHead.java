package d2o.cache;

import static io.netty.handler.codec.http.HttpHeaderNames.AGE;

import d2o.cache.policy.Freshness;
import d2o.http.Headers;
import d2o.http.Validators;
import io.netty.util.AsciiString;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The status and fields of a stored response, and how old it is. Times are in {@link System#nanoTime}. */
final class StoredHead {
    private static final long SECOND_NANOS = 1_000_000_000;
    private static final int OVERHEAD_BYTES = 512;
    private static final int BYTES_PER_FIELD = 144;

    /** Each is about one hop, or one moment (RFC 9111, 3.1). */
    private static final List<String> NOT_STORED = List.of(
            "age",
            "connection",
            "content-length",
            "proxy-authenticate",
            "proxy-authentication-info",
            "proxy-authorization");

    /** A 304 brings no new bytes, so it cannot change what describes them. */
    private static final List<String> NOT_UPDATED =
            List.of("content-encoding", "content-range", "content-md5", "content-digest");

    /** The fields of a hit are the same for a whole second. */
    private record HitFields(long age, Headers headers) {}

    final int status;
    final Freshness freshness;
    final Vary vary;
    final Validators validators;
    final List<String> tags;

    private final Headers headers = new Headers();
    private final long receivedAt = System.nanoTime();

    /** A soft purge cuts it short. */
    private volatile long lifetime;

    private volatile @Nullable HitFields hitFields;

    /** Borrows {@code fields}. */
    StoredHead(int status, Headers fields, Vary vary, Freshness freshness) {
        this.status = status;
        this.freshness = freshness;
        this.vary = vary;
        this.lifetime = freshness.lifetime();
        this.validators = Validators.of(fields);
        this.tags = fields.getAll("surrogate-key").stream()
                .flatMap(line -> Stream.of(line.split("[ \t,]+")))
                .filter(tag -> !tag.isEmpty())
                .distinct()
                .toList();
        fields.forEach((name, value) -> headers.add(new AsciiString(name), new AsciiString(value)));
        NOT_STORED.forEach(headers::remove);
    }

    /** In whole seconds. */
    long age(long now) {
        return freshness.initialAge() + (now - receivedAt) / SECOND_NANOS;
    }

    /** The seconds for which it stays fresh. From 0 down, it is stale. */
    long timeToLive(long age) {
        return lifetime - age;
    }

    boolean isFresh(long now) {
        return timeToLive(age(now)) > 0;
    }

    void expire() {
        lifetime = Math.min(lifetime, age(System.nanoTime()));
        hitFields = null;
    }

    /** The caller owns the result. */
    Headers fields() {
        return headers.copy();
    }

    /** The same, with the {@code age} and {@code cache-status} of a hit. */
    Headers fieldsOfHit(long age) {
        HitFields fields = hitFields;
        if (fields == null || fields.age() != age) {
            Headers made = fields().add(AGE, new AsciiString(Long.toString(age)))
                    .add(CacheStatus.NAME, new AsciiString(CacheStatus.hit(timeToLive(age))));
            fields = new HitFields(age, made);
            hitFields = fields;
        }
        return fields.headers().copy();
    }

    /** Makes {@code request} ask whether this response is still current (RFC 9111, 4.3.1). */
    void addConditionsTo(Headers request) {
        if (status != 200) return;
        String etag = headers.get("etag");
        String modified = headers.get("last-modified");
        if (etag != null) request.add("if-none-match", etag);
        if (modified != null) request.add("if-modified-since", modified);
    }

    /** Its fields as a 304 leaves them (RFC 9111, 3.2). Null if that 304 is about some other response. */
    @Nullable
    Headers updatedBy(Headers notModified) {
        String etag = notModified.get("etag");
        if (etag != null && headers.contains("etag") && !validators.matchesWeakly(etag)) return null;
        Headers news = notModified.copy();
        NOT_UPDATED.forEach(news::remove);
        return fields().removeIf(news::contains).addAll(news);
    }

    long weight() {
        return OVERHEAD_BYTES + headers.textBytes() + (long) BYTES_PER_FIELD * headers.size();
    }
}
