package d2o.ruby.body;

import d2o.body.ParseCost;
import d2o.http.Failure;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.MemoryAccount;
import d2o.ruby.fiber.ScriptMemory;
import java.util.Arrays;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** The bytes of a body on their way into one String. They count against the request for as long as they are in use. */
public final class BodyAccumulator implements AutoCloseable {
    /** Who chose the size, which decides what the client is told if it is too large. */
    public enum Origin {
        CLIENT,
        BACKEND
    }

    private static final byte[] NOTHING = {};

    private final ThreadContext context;
    private final Origin origin;
    private final String what;
    private byte[] bytes = NOTHING;
    private int size;
    private MemoryAccount.@Nullable Reservation reservation;
    private boolean finished;

    public BodyAccumulator(ThreadContext context, Origin origin, String what) {
        this.context = context;
        this.origin = origin;
        this.what = what;
    }

    /** Refuses at once what could never be read whole. */
    public void checkSize(long total) {
        if (total > ScriptMemory.MAX_BODY_BYTES) {
            throw tooLarge(
                    "a body that is read whole may have " + ScriptMemory.inMebibytes(ScriptMemory.MAX_BODY_BYTES));
        }
    }

    /** Makes room for so many bytes in all. Raises {@code H2O::Overloaded} if there is none. */
    public void expect(long total) {
        if (total <= bytes.length) return;
        checkSize(total);
        if (total > ScriptMemory.FREE_BYTES) {
            if (reservation == null) reservation = MemoryAccount.of(context).newReservation();
            reservation.growTo(context, total, what);
        }
        bytes = Arrays.copyOf(bytes, (int) total);
    }

    public void add(byte[] chunk, int offset, int length) {
        long needed = (long) size + length;
        if (needed > bytes.length)
            expect(Math.max(needed, Math.min(bytes.length * 3L / 2, ScriptMemory.MAX_BODY_BYTES)));
        System.arraycopy(chunk, offset, bytes, size, length);
        size += length;
    }

    public int size() {
        return size;
    }

    /** The whole body, once there is room to parse it too. */
    public byte[] finish() {
        if (reservation != null) {
            long cost = ParseCost.of(bytes, 0, size);
            if (cost > ScriptMemory.MAX_PARSE_BYTES) throw tooLarge(ScriptMemory.tooMuchToParse(cost));
            MemoryAccount.of(context).awaitRoomToParse(context, cost, what);
        }
        byte[] whole = finishPart();
        if (reservation != null) reservation.keepWhileInUse(whole);
        finished = true;
        return whole;
    }

    /** For one of many parts, which a script that streams lets go of at once. */
    public byte[] finishPart() {
        return size == bytes.length ? bytes : Arrays.copyOf(bytes, size);
    }

    @Override
    public void close() {
        if (reservation != null && !finished) reservation.release();
    }

    private RaiseException tooLarge(String reason) {
        String message = "no room to read %s whole: %s; read it in parts, or raise -Xmx".formatted(what, reason);
        return RubyErrors.refused(
                context, origin == Origin.CLIENT ? Failure.tooLarge(message) : Failure.overloaded(message));
    }
}
