package d2o.protocol.http2.framing;

import static java.util.Objects.requireNonNull;

import io.netty.handler.codec.http2.Http2CodecUtil;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/**
 * Says whose turn it is to send (RFC 7540, 5.3). A stream sends only when those above it cannot, and siblings share by
 * weight. While all are equals a stream gets its node only when it has to wait, which a small response never does.
 */
final class PriorityTree {
    private static final int MAX_PLACEHOLDERS = 16;

    private final StreamTable streams;
    private final Node root = new Node(0);

    /** For streams that have not been opened. Some clients group their requests below such ones. */
    private final SequencedMap<Integer, Node> placeholders = new LinkedHashMap<>();

    private boolean allEqual = true;

    PriorityTree(StreamTable streams) {
        this.streams = streams;
    }

    void add(Stream stream) {
        if (!allEqual) nodeOf(stream);
    }

    void remove(Stream stream) {
        if (stream.node != null) remove(stream.node);
        stream.node = null;
    }

    /** A stream must not be its own parent. */
    void prioritize(int id, Priority priority) {
        Stream stream = streams.get(id);
        if (stream != null) stream.priority = priority;
        if (allEqual) {
            if (priority.equals(Priority.DEFAULT)) return;
            allEqual = false;
            streams.all().forEach(this::nodeOf);
        }
        Node node = find(id);
        if (node == null) return;
        Node parent = priority.parent() == 0 ? root : find(priority.parent());
        if (parent == null) move(node, root, Priority.DEFAULT);
        else move(node, parent, priority);
        while (placeholders.size() > MAX_PLACEHOLDERS)
            remove(placeholders.pollFirstEntry().getValue());
    }

    /** @param ready whether it has content, and the window to send some */
    void setReady(Stream stream, boolean ready) {
        if (stream.node == null && !ready) return;
        Node node = nodeOf(stream);
        node.ready = ready;
        node.updateQueues();
    }

    /** Null if no stream is ready. */
    @Nullable
    Stream next() {
        Node node = root;
        while (node != null && !node.ready) node = node.busyChildren.peek();
        return node == null ? null : streams.get(node.id);
    }

    /** Puts off the next turn of the stream that {@link #next} has named. */
    void charge(Stream stream, int bytes) {
        for (Node node = nodeOf(stream); node.parent != null; node = node.parent) {
            node.parent.busyChildren.remove(node);
            node.parent.now = node.due;
            node.due += (long) bytes * Http2CodecUtil.MAX_WEIGHT / node.weight;
            node.parent.busyChildren.add(node);
        }
    }

    private Node nodeOf(Stream stream) {
        if (stream.node == null) stream.node = placeholders.remove(stream.id());
        if (stream.node == null) stream.node = newNode(stream.id());
        return stream.node;
    }

    /** Null for a stream that has closed. */
    private @Nullable Node find(int id) {
        Stream stream = streams.get(id);
        if (stream != null) return nodeOf(stream);
        return streams.isIdle(id) ? placeholders.computeIfAbsent(id, this::newNode) : placeholders.get(id);
    }

    private Node newNode(int id) {
        Node node = new Node(id);
        node.attachTo(root);
        return node;
    }

    private static void move(Node node, Node parent, Priority priority) {
        // The tree must not get a cycle (RFC 7540, 5.3.3).
        if (parent.isBelow(node)) parent.detach().attachTo(requireNonNull(node.parent));
        node.detach().weight = priority.weight();
        if (priority.exclusive()) parent.giveChildrenTo(node);
        node.attachTo(parent);
    }

    private static void remove(Node node) {
        node.giveChildrenTo(requireNonNull(node.parent));
        node.detach();
    }

    /** Siblings take turns by a clock of their parent's, on which a byte lasts the longer the less its sender weighs. */
    static final class Node implements Comparable<Node> {
        private final int id;
        private final List<Node> children = new ArrayList<>();

        /** Those that are ready, or have a ready stream below them. */
        private final Queue<Node> busyChildren = new PriorityQueue<>(1);

        private @Nullable Node parent;
        private int weight = Http2CodecUtil.DEFAULT_PRIORITY_WEIGHT;
        private boolean ready;
        private boolean queued;
        private long due;
        private long now;

        private Node(int id) {
            this.id = id;
        }

        @Override
        public int compareTo(Node other) {
            return due == other.due ? Integer.compare(id, other.id) : Long.compare(due, other.due);
        }

        private boolean isBelow(Node other) {
            if (other.children.isEmpty()) return false;
            Node above = parent;
            while (above != null && !above.equals(other)) above = above.parent;
            return above != null;
        }

        private void attachTo(Node newParent) {
            parent = newParent;
            due = 0;
            newParent.children.add(this);
            updateQueues();
        }

        private Node detach() {
            Node former = requireNonNull(parent);
            former.children.remove(this);
            if (queued) former.busyChildren.remove(this);
            queued = false;
            parent = null;
            former.updateQueues();
            return this;
        }

        private void giveChildrenTo(Node heir) {
            busyChildren.clear();
            for (Node child : children) {
                child.queued = false;
                child.attachTo(heir);
            }
            children.clear();
            updateQueues();
        }

        /** Joins or leaves the parent's queue as needed, and so on upwards. */
        private void updateQueues() {
            for (Node node = this; node.parent != null && node.queued != node.isBusy(); node = node.parent) {
                node.queued = !node.queued;
                if (node.queued) {
                    // Having had nothing to send earns no credit.
                    node.due = Math.max(node.due, node.parent.now);
                    node.parent.busyChildren.add(node);
                } else {
                    node.parent.busyChildren.remove(node);
                }
            }
        }

        private boolean isBusy() {
            return ready || !busyChildren.isEmpty();
        }
    }
}
