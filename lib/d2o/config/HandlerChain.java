package d2o.config;

import d2o.core.Handler;
import java.util.ArrayList;
import java.util.List;

/** The handlers that directives have given one path, with the keys that they were written under. */
public final class HandlerChain {
    /** @param answersAll whether it never passes a request on */
    public record Entry(Node key, Handler handler, boolean answersAll) {
        /** Its directive and where that stands, for a message about {@code other}. */
        public String nameSeenFrom(Node other) {
            Position place = key.position();
            boolean sameFile = place.file().equals(other.position().file());
            return "\"%s\" (%s%d)".formatted(key.text(), sameFile ? "line " : place.file() + ":", place.line());
        }
    }

    private final List<Entry> entries = new ArrayList<>();

    HandlerChain() {}

    public List<Entry> entries() {
        return List.copyOf(entries);
    }

    /** The name of the directive that added it; empty for the handler of an embedding program. */
    String directiveOf(Handler handler) {
        return entries.stream()
                .filter(entry -> entry.handler().equals(handler))
                .map(entry -> entry.key().text())
                .findFirst()
                .orElse("");
    }

    /** Throws a {@link ConfigError} if no request can get as far as this handler. */
    void add(Node.Entry written, Handler handler, boolean answersAll) {
        Node key = written.key();
        Entry last = entries.stream().filter(Entry::answersAll).findFirst().orElse(null);
        // To shadow a merged key is the way to override it.
        if (last != null && written.overridden()) return;
        if (last != null) {
            String name = last.nameSeenFrom(key);
            throw key.error("no request can reach this handler, as " + name + " before it answers them all")
                    .withHint(
                            answersAll
                                    ? "remove one of the two, or give it a path of its own"
                                    : "move it above " + name);
        }
        entries.add(new Entry(key, handler, answersAll));
    }
}
