package d2o.cache.content;

import d2o.http.Body;
import d2o.http.ByteRange;
import d2o.http.SharedContent;
import d2o.loop.Loop;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Content that has arrived whole. It is on the heap, so readers need no lock and no reference count to keep it. */
public final class StoredContent implements CachedContent, SharedContent {
    /** A transport copies what it is given, so it gets large content a slice at a time. */
    static final int SLICE_BYTES = 64 * 1024;

    /** The entry that keeps it in the store. */
    public interface Owner {
        /** The content has grown by a derived form. */
        void reweigh();
    }

    private record Derived(Map<Object, Object> values, long bytes) {
        static final Derived NONE = new Derived(Map.of(), 0);
    }

    private final byte[] bytes;
    private final TransitBudget transit;
    private final AtomicInteger largeReads = new AtomicInteger();
    private final AtomicLong charged = new AtomicLong();
    private volatile Derived derived = Derived.NONE;

    private final AtomicReference<@Nullable Owner> owner = new AtomicReference<>();

    /** Takes ownership of {@code bytes}. */
    public StoredContent(byte[] bytes, TransitBudget transit) {
        this.bytes = bytes;
        this.transit = transit;
    }

    @Override
    public long length() {
        return bytes.length;
    }

    @Override
    public Body open(Loop loop, @Nullable ByteRange range) {
        if (range == null) return new Reader(bytes, 0, bytes.length, this);
        return new Reader(bytes, (int) range.first(), (int) range.length(), null);
    }

    @Override
    public byte[] bytes() {
        return bytes;
    }

    @Override
    public @Nullable Object derived(Object key) {
        return derived.values().get(key);
    }

    @Override
    public void keep(Object key, Object value, long valueBytes) {
        synchronized (this) {
            if (derived.values().containsKey(key)) return;
            Map<Object, Object> values = new HashMap<>(derived.values());
            values.put(key, value);
            derived = new Derived(Map.copyOf(values), derived.bytes() + valueBytes);
        }
        Owner entry = owner.get();
        if (entry != null) entry.reweigh();
    }

    @Override
    public Body bodyOf(byte[] form) {
        return new Reader(form, 0, form.length, null);
    }

    public long weight() {
        return bytes.length + derived.bytes();
    }

    public void storedIn(Owner entry) {
        owner.set(entry);
        updateCharge();
    }

    public void removedWith(Owner entry) {
        owner.compareAndSet(entry, null);
        updateCharge();
    }

    /** Looks again after each change, as another thread may have charged for a state that is past. */
    private void updateCharge() {
        for (long due = due(); charged.get() != due; due = due()) transit.add(due - charged.getAndSet(due));
    }

    private long due() {
        return owner.get() == null && largeReads.get() > 0 ? weight() : 0;
    }

    private final class Reader implements Body {
        private final byte[] source;
        private final int length;
        private final int end;
        private final @Nullable SharedContent whole;
        private int position;
        private boolean counted;

        Reader(byte[] source, int first, int length, @Nullable SharedContent whole) {
            this.source = source;
            this.length = length;
            this.position = first;
            this.end = first + length;
            this.whole = whole;
            this.counted = bytes.length > SLICE_BYTES;
            if (counted && largeReads.getAndIncrement() == 0) updateCharge();
        }

        @Override
        public long length() {
            return length;
        }

        @Override
        public void read(Receiver receiver) {
            if (position == end) receiver.onEnd(null);
            else receiver.onChunk(nextSlice());
        }

        @Override
        public @Nullable ByteBuf takeWhole() {
            return length <= SLICE_BYTES && end - position == length ? nextSlice() : null;
        }

        @Override
        public @Nullable SharedContent shared() {
            return whole;
        }

        @Override
        public void close(@Nullable Throwable cause) {
            if (counted && largeReads.decrementAndGet() == 0) updateCharge();
            counted = false;
        }

        private ByteBuf nextSlice() {
            int size = Math.min(SLICE_BYTES, end - position);
            position += size;
            return Unpooled.wrappedBuffer(source, position - size, size);
        }
    }
}
