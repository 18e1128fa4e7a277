package d2o.core.attachment;

import org.jspecify.annotations.Nullable;

/** The notes of one exchange, at most one of each class. It is an immutable list, so subrequests can share it. */
public final class Attachments {
    public static final Attachments NONE = new Attachments(new Object(), null);

    private final Object note;

    /** Null only in {@link #NONE}. */
    private final @Nullable Attachments rest;

    private Attachments(Object note, @Nullable Attachments rest) {
        this.note = note;
        this.rest = rest;
    }

    public <T> @Nullable T get(Class<T> type) {
        for (Attachments each = this; each.rest != null; each = each.rest) {
            if (each.note.getClass() == type) return type.cast(each.note);
        }
        return null;
    }

    /** These, with {@code added} in place of any other of its class. */
    public Attachments with(Object added) {
        return new Attachments(added, without(added.getClass()));
    }

    public Attachments without(Class<?> type) {
        if (rest == null || get(type) == null) return this;
        return note.getClass() == type ? rest : new Attachments(note, rest.without(type));
    }
}
