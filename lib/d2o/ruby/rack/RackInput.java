package d2o.ruby.rack;

import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.toInt;
import static org.jruby.api.Error.argumentError;

import d2o.body.Spool;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.ruby.body.BodyAccumulator;
import d2o.ruby.body.FiberBodyReader;
import d2o.ruby.fiber.MemoryAccount;
import d2o.ruby.fiber.ScriptMemory;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.RubyStrings;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.jruby.RubyIO;
import org.jruby.RubyObject;
import org.jruby.RubyString;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** {@code env["rack.input"]}: the request's body, pulled at the first read and kept for {@code rewind}. */
@SuppressWarnings("serial")
public final class RackInput extends RubyObject {
    /** So much is fetched at once for a call that may outlive the request. */
    private static final int READ_AHEAD_BYTES = 64 * 1024;

    /** A read of more than this begins when its bytes have arrived, so that a slow client ties up no memory. */
    private static final int PART_BYTES = 64 * 1024;

    private static final String WHAT = "the request body";
    private static final byte[] NOTHING = {};

    private final RackCall call;
    private @Nullable FiberBodyReader reader;
    private byte[] buffer = NOTHING;
    private int offset;
    private long position;
    /** The heads of the responses to calls that pass this body on. */
    private final Queue<CompletableFuture<?>> sending = new ConcurrentLinkedQueue<>();

    /** Confined to the loop. */
    private @Nullable Spool spool;

    RackInput(RackCall call) {
        super(call.fibers().runtime(), call.bridge().inputClass);
        this.call = call;
    }

    @JRubyMethod(optional = 2)
    public IRubyObject read(ThreadContext context, IRubyObject[] args) {
        boolean all = args.length == 0 || args[0].isNil();
        int limit = all ? Integer.MAX_VALUE : toInt(context, args[0]);
        if (limit < 0) throw argumentError(context, "negative length " + limit + " given");
        byte[] bytes = take(context, limit, false);
        RubyString text = all
                ? call.bridge().dialect().string(context.runtime, bytes)
                : RubyStrings.binary(context.runtime, bytes);
        if (args.length == 2 && !args[1].isNil())
            text = args[1].convertToString().replace(context, text);
        return bytes.length == 0 && !all && limit > 0 ? context.nil : text;
    }

    @JRubyMethod
    public IRubyObject gets(ThreadContext context) {
        byte[] line = take(context, Integer.MAX_VALUE, true);
        return line.length == 0 ? context.nil : RubyStrings.binary(context.runtime, line);
    }

    @JRubyMethod
    public IRubyObject rewind(ThreadContext context) {
        checkUsable(context);
        seek(0);
        return asFixnum(context, 0);
    }

    /** The size of the whole body. That of a chunked one is found by waiting for its end. */
    @JRubyMethod
    public IRubyObject size(ThreadContext context) {
        if (call.bodyLength() >= 0) return asFixnum(context, call.bodyLength());
        return asFixnum(context, awaitEnd(context));
    }

    void sentWith(FetchedResponse fetch) {
        sending.removeIf(CompletableFuture::isDone);
        sending.add(fetch.head);
    }

    /** A response, also the next handler's, ends the upload, so it waits for one that a call is still passing on. */
    void awaitIfBeingSent(ThreadContext context) {
        if (!isAbsent() && sending.stream().anyMatch(head -> !head.isDone())) awaitEnd(context);
    }

    /** Returns the size of the whole body. */
    long awaitEnd(ThreadContext context) {
        checkUsable(context);
        return awaitArrival(context, Long.MAX_VALUE);
    }

    /** Returns how much has arrived, once that is {@code bytes} or the whole body. */
    private long awaitArrival(ThreadContext context, long bytes) {
        CompletableFuture<Long> size = new CompletableFuture<>();
        call.post(() -> spool().fill(bytes).whenComplete((arrived, failure) -> {
            if (failure == null) size.complete(arrived);
            else size.completeExceptionally(Failure.of(failure));
        }));
        return awaitClient(() -> FiberBodyReader.await(context, size, WHAT));
    }

    private <T extends @Nullable Object> T awaitClient(Supplier<T> waiting) {
        call.bridge().onUploads.incrementAndGet();
        try {
            return waiting.get();
        } finally {
            call.bridge().onUploads.decrementAndGet();
        }
    }

    /** Whether the request has no body at all, or one that is known to be empty. */
    boolean isAbsent() {
        return call.bodyLength() == 0;
    }

    /** The bytes that are left, if that is known. */
    long remaining() {

        return call.bodyLength() < 0 ? Body.UNKNOWN_LENGTH : call.bodyLength() - position;
    }

    @Nullable
    String contentType() {
        return call.request().headers().get("content-type");
    }

    /** Reads the rest of any input, and steps back again if it can. */
    static IRubyObject peekAtRest(ThreadContext context, IRubyObject input) {
        if (input instanceof RackInput own) {
            long from = own.position;
            IRubyObject rest = own.read(context, IRubyObject.NULL_ARRAY);
            own.seek(from);
            return rest;
        }
        IRubyObject from =
                input instanceof RubyIO || !input.respondsTo("pos=") ? null : input.callMethod(context, "pos");
        IRubyObject rest = input.callMethod(context, "read");
        if (from != null) input.callMethod(context, "pos=", from);
        return rest;
    }

    /** The rest as a body of its own, which leaves this input where it is. The result must be called on the loop. */
    Supplier<Body> lendRest(ThreadContext context) {
        checkUsable(context);
        if (isAbsent()) return () -> Body.EMPTY;
        if (!Waits.loop(context).equals(call.loop())) {
            byte[] rest = peekAtRest(context, this).asString().getBytes();
            return () -> Body.of(rest);
        }
        long from = position;
        return () -> {
            spool().readAhead(READ_AHEAD_BYTES);
            return spool().lend(from);
        };
    }

    private void seek(long to) {
        FiberBodyReader former = reader;
        if (former != null) call.post(() -> former.close(null));
        reader = null;
        buffer = NOTHING;
        offset = 0;
        position = to;
    }

    private byte[] take(ThreadContext context, int limit, boolean oneLine) {
        checkUsable(context);
        if (isAbsent()) return NOTHING.clone();
        long start = position;
        long wanted = remaining() < 0 ? limit : Math.min(limit, remaining());
        try (var taken = new BodyAccumulator(context, BodyAccumulator.Origin.CLIENT, WHAT)) {
            if (!oneLine && wanted > PART_BYTES) {
                if (remaining() >= 0) taken.checkSize(wanted);
                long arrived = awaitArrival(context, start + Math.min(wanted, ScriptMemory.MAX_BODY_BYTES + 1));
                wanted = Math.min(wanted, arrived - start);
                taken.expect(wanted);
            }
            gather(context, taken, (int) wanted, oneLine);
            if (limit == Integer.MAX_VALUE ? !oneLine || taken.size() > PART_BYTES : start == 0) return taken.finish();
            MemoryAccount.notePart(context, taken.size(), start, WHAT);
            return taken.finishPart();
        }
    }

    private void gather(ThreadContext context, BodyAccumulator taken, int limit, boolean oneLine) {
        boolean lineEnded = false;
        while (!lineEnded && taken.size() < limit && fill(context)) {
            int end = (int) Math.min(buffer.length, (long) offset + limit - taken.size());
            for (int i = offset; oneLine && i < end; i++) {
                lineEnded = buffer[i] == '\n';
                if (lineEnded) end = i + 1;
            }
            taken.add(buffer, offset, end - offset);
            position += end - offset;
            offset = end;
        }
    }

    private boolean fill(ThreadContext context) {
        if (offset < buffer.length) return true;
        FiberBodyReader current = reader == null ? readerFrom(position) : reader;
        reader = current;
        byte[] chunk = this.<byte @Nullable []>awaitClient(() -> current.next(context));
        if (chunk == null) return false;
        buffer = chunk;
        offset = 0;
        return true;
    }

    private FiberBodyReader readerFrom(long start) {
        return new FiberBodyReader(call.loop(), WHAT, () -> spool().from(start));
    }

    private Spool spool() {
        if (spool == null) spool = call.exchange().keepBody();
        return spool;
    }

    private void checkUsable(ThreadContext context) {
        if (call.isCancelled() && !isAbsent()) throw Waits.clientLeft(context);
        if (call.hasExchangeEnded() && !call.hasClientLeft())
            throw context.runtime.newIOError("rack.input was used after its request had ended");
    }
}
