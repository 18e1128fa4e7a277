package d2o.ruby.rack;

import static org.jruby.api.Error.runtimeError;

import d2o.ruby.body.BodyAccumulator;
import d2o.ruby.body.FiberBodyReader;
import d2o.ruby.fiber.MemoryAccount;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.RubyStrings;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jruby.RubyClass;
import org.jruby.RubyEnumerator;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/**
 * {@code H2O::HttpInputStream} and {@code H2O::AppInputStream}: a fetched body, which can be used once. Returned from
 * a handler untouched, it is relayed without passing through Ruby.
 */
@SuppressWarnings("serial")
public final class ResponseStream extends RubyObject {
    private final FetchedResponse fetched;
    private final String what;
    private final AtomicBoolean claimed = new AtomicBoolean();
    private long bytesYielded;

    ResponseStream(RubyClass type, FetchedResponse fetched, String what) {
        super(type.getRuntime(), type);
        this.fetched = fetched;
        this.what = what;
    }

    /** Chunks are binary, as one may end in the middle of a character. */
    @JRubyMethod
    public IRubyObject each(ThreadContext context, Block block) {
        if (!block.isGiven()) return RubyEnumerator.enumeratorize(context.runtime, this, "each");
        read(context, chunk -> {
            MemoryAccount.notePart(context, chunk.length, bytesYielded, what);
            bytesYielded += chunk.length;
            block.yield(context, RubyStrings.binary(context.runtime, chunk));
        });
        return this;
    }

    @JRubyMethod
    public IRubyObject join(ThreadContext context) {
        try (var content = new BodyAccumulator(context, BodyAccumulator.Origin.BACKEND, what)) {
            read(context, chunk -> {
                // Not before the first chunk, as an answer to HEAD has a length and no content.
                if (content.size() == 0)
                    content.expect(fetched.head.join().body().length());
                content.add(chunk, 0, chunk.length);
            });
            return RubyStrings.text(context.runtime, content.finish());
        }
    }

    /** Drops a body that has not been used. Rack middleware does this when it replaces one. */
    @JRubyMethod
    public IRubyObject close(ThreadContext context) {
        if (claimed.compareAndSet(false, true)) Waits.post(context, fetched.loop, fetched::detach);
        return context.nil;
    }

    public FetchedResponse claim(ThreadContext context) {
        if (!claimed.compareAndSet(false, true)) throw runtimeError(context, "http response body is already consumed");
        return fetched;
    }

    private void read(ThreadContext context, Consumer<byte[]> receiver) {
        byte[] whole = claim(context).takeSmallBody();
        if (whole != null) {
            receiver.accept(whole);
            return;
        }
        FiberBodyReader reader = fetched.reader(what);
        try {
            for (byte[] chunk; (chunk = reader.next(context)) != null; ) receiver.accept(chunk);
        } finally {
            Waits.post(context, fetched.loop, fetched::discard);
        }
    }
}
