package d2o.ruby.patch;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jruby.Ruby;
import org.jruby.RubyHash;
import org.jruby.RubyString;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/**
 * A Hash that makes each of its first entries only when that key is used. Ruby cannot tell it from another Hash: before
 * anything counts, copies, visits or deletes entries, {@link HashPatch} has it make them all.
 *
 * <p>Until then JRuby's own table stays empty, and the entries that were used are in a short list. That list has a lock,
 * since threads that only read a Hash need none of their own.
 */
@SuppressWarnings({"serial", "unchecked", "ReferenceEquality"}) // RubyHash is a raw Map, and NO_ENTRY a sentinel.
public abstract class LazyHash extends RubyHash {
    /** Beyond this, searching the list costs more than it saves. */
    private static final int MAX_USED = 16;

    private static final int BUCKETS = 37;

    /** Null once complete. */
    private volatile @Nullable List<RubyHashEntry> used = new ArrayList<>();

    protected LazyHash(Ruby runtime) {
        super(runtime, runtime.getHash(), UNDEF, new RubyHashEntry[BUCKETS], BUCKETS);
    }

    /** Gives the keys in their order. It may repeat one, and name one that has no value, but at least one must have. */
    protected abstract void forEachInitialKey(Consumer<RubyString> action);

    /**
     * Makes what a key starts with, or returns null. It is called at most once for a key that has a value, and must not
     * wait or use this Hash.
     */
    protected abstract @Nullable IRubyObject initialValue(RubyString key);

    /** False where {@link HashPatch} could not be installed. Then each of these must be completed as it is made. */
    public static boolean isSupported(Ruby runtime) {
        LazyHash probe = new LazyHash(runtime) {
            @Override
            protected void forEachInitialKey(Consumer<RubyString> action) {}

            @Override
            protected @Nullable IRubyObject initialValue(RubyString key) {
                return null;
            }
        };
        return probe.size() == 0 && probe.used == null;
    }

    /** JRuby calls this. */
    public static void beforeScan(RubyHash hash) {
        if (hash instanceof LazyHash lazy && lazy.used != null) lazy.complete();
    }

    public final synchronized void complete() {
        List<RubyHashEntry> entries = used;
        if (entries == null) return;
        forEachInitialKey(key -> {
            if (super.internalGetEntry(key) != NO_ENTRY) return;
            RubyHashEntry entry = find(entries, key);
            IRubyObject value = entry == NO_ENTRY ? initialValue(key) : valueOf(entry);
            if (value != null) super.internalPutNoResize(key, value, false);
        });
        for (RubyHashEntry entry : entries) super.internalPutNoResize(keyOf(entry), valueOf(entry), true);
        used = null;
    }

    /** Visits the entries that anyone may have read or changed, and makes no others. */
    public final void forEachUsed(BiConsumer<IRubyObject, IRubyObject> action) {
        List<RubyHashEntry> entries = copyOfUsed();
        if (entries == null)
            visitAll(getRuntime().getCurrentContext(), (_, _, key, value, _) -> action.accept(key, value));
        else entries.forEach(entry -> action.accept(keyOf(entry), valueOf(entry)));
    }

    /** The value of a key that anyone may have read or changed, or else null. */
    public final synchronized @Nullable IRubyObject ifUsed(RubyString key) {
        List<RubyHashEntry> entries = used;
        return entries == null
                ? fastARef(key)
                : (IRubyObject) find(entries, key).getValue();
    }

    /** JRuby asks this of the last argument of many calls, in case it holds keywords. */
    @Override
    public final boolean isEmpty() {
        return used == null && super.isEmpty();
    }

    @Override
    protected final RubyHashEntry internalGetEntry(IRubyObject key) {
        return used == null ? super.internalGetEntry(key) : use(key);
    }

    @Override
    protected final @Nullable IRubyObject internalPutNoResize(IRubyObject key, IRubyObject value, boolean mayExist) {
        return used == null ? super.internalPutNoResize(key, value, mayExist) : set(key, value);
    }

    /** Handlers often delete what a client must not send, and seldom find it. */
    @Override
    protected final RubyHashEntry internalDelete(IRubyObject key) {
        return used != null && use(key) == NO_ENTRY ? NO_ENTRY : super.internalDelete(key);
    }

    @Override
    protected final synchronized void op_asetForString(Ruby runtime, RubyString key, IRubyObject value) {
        // JRuby finds the entry and then writes to it, and no other thread may complete the Hash in between.
        super.op_asetForString(runtime, key, value);
    }

    @Override
    public final IRubyObject compare_by_identity(ThreadContext context) {
        complete();
        return super.compare_by_identity(context);
    }

    private synchronized RubyHashEntry use(IRubyObject key) {
        List<RubyHashEntry> entries = used;
        if (entries == null || entries.size() >= MAX_USED || !(key instanceof RubyString name)) {
            complete();
            return super.internalGetEntry(key);
        }
        RubyHashEntry entry = find(entries, name);
        if (entry != NO_ENTRY) return entry;
        IRubyObject value = initialValue(name);
        if (value == null) return NO_ENTRY;
        // The caller may go on to change its String.
        return add(entries, name.isFrozen() ? name : (RubyString) name.dupFrozen(), value);
    }

    private synchronized @Nullable IRubyObject set(IRubyObject key, IRubyObject value) {
        RubyHashEntry entry = use(key);
        if (entry != NO_ENTRY) return (IRubyObject) entry.setValue(value);
        List<RubyHashEntry> entries = used;
        if (entries == null) super.internalPutNoResize(key, value, false);
        else add(entries, key, value);
        return null;
    }

    private synchronized @Nullable List<RubyHashEntry> copyOfUsed() {
        List<RubyHashEntry> entries = used;
        return entries == null ? null : List.copyOf(entries);
    }

    private static RubyHashEntry add(List<RubyHashEntry> entries, IRubyObject key, IRubyObject value) {
        RubyHashEntry entry = new RubyHashEntry(0, key, value, null, null);
        entries.add(entry);
        return entry;
    }

    private static RubyHashEntry find(List<RubyHashEntry> entries, RubyString key) {
        for (int i = 0; i < entries.size(); i++) {
            if (key.eql(keyOf(entries.get(i)))) return entries.get(i);
        }
        return NO_ENTRY;
    }

    private static IRubyObject keyOf(RubyHashEntry entry) {
        return (IRubyObject) entry.getKey();
    }

    private static IRubyObject valueOf(RubyHashEntry entry) {
        return (IRubyObject) entry.getValue();
    }
}
