package d2o.cache.purge;

import d2o.http.Authority;
import d2o.http.Target;
import d2o.http.Url;
import d2o.loop.Loop;
import io.netty.util.concurrent.Future;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An order to drop stored responses. A URL or a prefix is absolute, with either scheme standing for both, or else a
 * path that stands for every host.
 *
 * @param value as octets
 * @param soft whether the responses are only marked stale
 */
public record Purge(Kind kind, String value, boolean soft) {
    public enum Kind {
        URL,
        PREFIX,
        TAG
    }

    /** @throws IllegalArgumentException naming what is wrong with {@code value} */
    public Purge {
        if (kind == Kind.TAG && !value.matches("[^\\s,]+")) {
            throw new IllegalArgumentException("a tag is one word, got \"" + value + "\"");
        }
        if (kind != Kind.TAG && !value.startsWith("/")) Url.parse(value);
    }

    /** Where {@link PurgeIndex} has what it covers. */
    public String label() {
        if (kind == Kind.TAG) return PurgeIndex.labelOfTag(value);
        return PurgeIndex.labelOf(
                Target.of(value.startsWith("/") ? value : Url.parse(value).target()));
    }

    /** Null for every host. */
    public @Nullable Authority host() {
        return kind == Kind.TAG || value.startsWith("/")
                ? null
                : Url.parse(value).authority();
    }

    /** A prefix or a tag can cover more entries than a loop has time for, but a purge is never refused. */
    public static CompletableFuture<Integer> offLoop(Loop loop, Supplier<Integer> purging) {
        CompletableFuture<Integer> count = new CompletableFuture<>();
        Future<Integer> work = loop.offload(purging::get);
        work.addListener(_ -> {
            if (work.isSuccess()) count.complete(work.getNow());
            else count.completeAsync(purging, Runnable::run);
        });
        return count;
    }
}
