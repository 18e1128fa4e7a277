package d2o.protocol.http2.framing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class PriorityTreeTest {
    private final StreamTable streams = new StreamTable();
    private final PriorityTree tree = new PriorityTree(streams);

    @Test
    void siblingsShareByWeight() {
        openReady(1, 0, 10, false);
        openReady(3, 0, 30, false);
        assertThat(Collections.frequency(turns(400), 3)).isBetween(299, 301);
    }

    @Test
    void aLatecomerGetsItsShareAndNoMore() {
        openReady(1, 0, 16, false);
        turns(100);
        openReady(3, 0, 16, false);
        assertThat(Collections.frequency(turns(10), 3)).isBetween(5, 6);
    }

    @Test
    void aStreamMayComeToDependOnItsOwnDescendant() {
        openReady(1, 0, 16, false);
        openReady(3, 1, 16, false);
        Stream last = openReady(5, 3, 16, false);
        tree.prioritize(1, new Priority(5, (short) 16, true));
        assertThat(turns(3)).containsOnly(5);
        close(last);
        assertThat(turns(3)).containsOnly(1);
    }

    @Test
    void forgetsTheOldestOfTooManyStreamsThatNeverOpen() {
        openReady(1, 0, 16, false);
        tree.prioritize(101, new Priority(1, (short) 16, false));
        for (int id = 103; id < 1000; id += 2) tree.prioritize(id, new Priority(1, (short) 16, false));
        openReady(3, 999, 16, false);
        assertThat(turns(4)).containsOnly(1);
        openReady(5, 101, 16, false);
        assertThat(turns(4)).containsOnly(1, 5);
    }

    @Test
    void losesNoStreamHoweverItIsRearranged() {
        var random = new Random(1);
        Set<Stream> ready = new HashSet<>();
        for (int step = 0; step < 50_000; step++) {
            List<Stream> open = streams.all();
            if (open.size() < 8) {
                ready.add(openReady((streams.lastRequestId() + 1) | 1, 0, 16, random.nextBoolean()));
                continue;
            }
            Stream stream = open.get(random.nextInt(open.size()));
            int other = Math.max(0, stream.id() + 2 * random.nextInt(-6, 12));
            switch (random.nextInt(8)) {
                case 0 -> {
                    close(stream);
                    ready.remove(stream);
                }
                case 1 -> {
                    tree.setReady(stream, true);
                    ready.add(stream);
                }
                case 2, 3, 4 -> {
                    tree.setReady(stream, false);
                    ready.remove(stream);
                }
                case 5 -> prioritize(other, stream.id(), random);
                default -> prioritize(stream.id(), other, random);
            }
            if (ready.isEmpty()) assertThat(tree.next()).isNull();
            else assertThat(ready).contains(streams.get(turns(1).getFirst()));
        }
    }

    private void prioritize(int id, int parent, Random random) {
        if (id == 0 || id == parent) return;
        tree.prioritize(id, new Priority(parent, (short) random.nextInt(1, 257), random.nextBoolean()));
    }

    private Stream openReady(int id, int parent, int weight, boolean exclusive) {
        Stream stream = new Stream(id, false, 0);
        streams.useRequestId(id);
        streams.add(stream);
        tree.add(stream);
        tree.prioritize(id, new Priority(parent, (short) weight, exclusive));
        tree.setReady(stream, true);
        return stream;
    }

    private void close(Stream stream) {
        streams.remove(stream);
        tree.remove(stream);
    }

    private List<Integer> turns(int count) {
        List<Integer> ids = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Stream stream = tree.next();
            tree.charge(stream, 1000);
            ids.add(stream.id());
        }
        return ids;
    }
}
