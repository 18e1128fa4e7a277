package d2o.loop;

import java.util.function.Consumer;

/** Closes several things so that a failure of one leaves no other open. */
public final class Closeables {
    private Closeables() {}

    /** Throws the first failure once all have had their turn. */
    public static <T> void each(Iterable<T> things, Consumer<T> close) {
        RuntimeException first = null;
        for (T thing : things) {
            try {
                close.accept(thing);
            } catch (RuntimeException e) {
                if (first == null) first = e;
                else first.addSuppressed(e);
            }
        }
        if (first != null) throw first;
    }
}
