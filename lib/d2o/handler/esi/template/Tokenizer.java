package d2o.handler.esi.template;

import io.netty.util.AsciiString;
import java.util.Arrays;

/**
 * Finds the ESI tags in a stream of bytes. All other markup is text. It decides nothing that later bytes could change,
 * so where the chunks end does not show.
 */
final class Tokenizer {
    static final int MAX_TAG_BYTES = 8192;

    interface Listener {
        /** The array is never modified, and never empty. */
        void onText(byte[] text);

        void onTag(Tag tag, int length);

        void onMalformedTag(String text);
    }

    private static final byte[] NONE = {};

    /** The bytes so far are too few to tell. */
    private static final int UNDECIDED = -1;

    private final Listener listener;
    private byte[] bytes = NONE;
    private int textStart;
    private boolean last;
    private boolean inEsiComment;
    private boolean sawMarkup;

    Tokenizer(Listener listener) {
        this.listener = listener;
    }

    /** Keeps {@code chunk}, which nobody may modify. */
    void add(byte[] chunk) {
        bytes = bytes.length == 0 ? chunk : concatenate(bytes, chunk);
        scan();
    }

    void finish() {
        last = true;
        scan();
    }

    boolean sawMarkup() {
        return sawMarkup;
    }

    private void scan() {
        textStart = 0;
        int at = nextCandidate(0);
        while (at < bytes.length) {
            int length = bytes[at] == '<' ? opening(at) : commentEnd(at);
            if (length == UNDECIDED) break;
            if (length > 0) textStart = at + length;
            at = nextCandidate(at + Math.max(length, 1));
        }
        sendTextBefore(at);
        bytes = at == bytes.length ? NONE : Arrays.copyOfRange(bytes, at, bytes.length);
    }

    private int nextCandidate(int from) {
        byte other = (byte) (inEsiComment ? '-' : '<');
        byte[] array = bytes;
        int at = from;
        while (at < array.length && array[at] != '<' && array[at] != other) at++;
        return at;
    }

    // Each of these returns the length of the markup that it found, which is 0 for text.

    private int opening(int at) {
        int prefix = match(at, at + 1 < bytes.length && bytes[at + 1] == '/' ? "</esi:" : "<esi:");
        if (prefix == 0) return commentStart(at);
        return prefix == UNDECIDED ? UNDECIDED : tag(at);
    }

    /** {@code <!--esi} and its {@code -->} vanish. A comment such as {@code <!--esign-->} is the page's own. */
    private int commentStart(int at) {
        int length = match(at, "<!--esi");
        if (length <= 0) return length;
        if (at + length == bytes.length && !last) return UNDECIDED;
        if (at + length < bytes.length && Character.isLetterOrDigit(bytes[at + length])) return 0;
        markupAt(at);
        inEsiComment = true;
        return length;
    }

    private int commentEnd(int at) {
        int length = match(at, "-->");
        if (length <= 0) return length;
        markupAt(at);
        inEsiComment = false;
        return length;
    }

    private int tag(int at) {
        AsciiString window = new AsciiString(bytes, at, Math.min(bytes.length - at, MAX_TAG_BYTES), false);
        boolean mayGrow = !last && window.length() < MAX_TAG_BYTES;
        Tag.Reader reader = new Tag.Reader(window);
        Tag tag = reader.read();
        if (tag != null) {
            markupAt(at);
            listener.onTag(tag, reader.length());
            return reader.length();
        }
        int bracket = window.indexOf('>', 0);
        if (mayGrow && (reader.isIncomplete() || bracket < 0)) return UNDECIDED;
        int length = bracket < 0 ? window.length() : bracket + 1;
        markupAt(at);
        listener.onMalformedTag(window.toString(0, length));
        return length;
    }

    private int match(int at, String mark) {
        for (int i = 0; i < mark.length(); i++) {
            if (at + i == bytes.length) return last ? 0 : UNDECIDED;
            if (bytes[at + i] != mark.charAt(i)) return 0;
        }
        return mark.length();
    }

    private void markupAt(int at) {
        sawMarkup = true;
        sendTextBefore(at);
    }

    private void sendTextBefore(int end) {
        if (end == textStart) return;
        listener.onText(end - textStart == bytes.length ? bytes : Arrays.copyOfRange(bytes, textStart, end));
    }

    private static byte[] concatenate(byte[] first, byte[] second) {
        byte[] both = Arrays.copyOf(first, first.length + second.length);
        System.arraycopy(second, 0, both, first.length, second.length);
        return both;
    }
}
