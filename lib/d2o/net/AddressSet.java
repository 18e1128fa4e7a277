package d2o.net;

import java.net.InetAddress;
import java.util.Collection;
import java.util.List;
import java.util.NavigableSet;
import java.util.concurrent.ConcurrentSkipListSet;

/** The addresses of any number of ranges. A look-up takes logarithmic time and no lock, also while ranges are added. */
public final class AddressSet {
    /** CIDR ranges are nested or apart, and only the outermost are kept. So just one can hold a given address. */
    private final NavigableSet<AddressRange> outermost = new ConcurrentSkipListSet<>(AddressRange.ORDER);

    public AddressSet(Collection<AddressRange> ranges) {
        ranges.forEach(this::add);
    }

    public AddressSet() {
        this(List.of());
    }

    public synchronized void add(AddressRange range) {
        if (contains(range)) return;
        outermost.add(range);
        for (AddressRange inner; (inner = outermost.higher(range)) != null && range.contains(inner); ) {
            outermost.remove(inner);
        }
    }

    public boolean contains(InetAddress address) {
        return contains(AddressRange.of(address));
    }

    private boolean contains(AddressRange range) {
        AddressRange candidate = outermost.floor(range);
        return candidate != null && candidate.contains(range);
    }
}
