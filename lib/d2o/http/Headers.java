package d2o.http;

import io.netty.handler.codec.http.HttpHeaderValidationUtil;
import io.netty.util.AsciiString;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Header fields in the order written. Names keep their case and compare without it. Each char of a name or value
 * is one byte. Nothing is checked here: text from a script or a config passes {@link #isValidName} and {@link
 * #isValidValue} first.
 */
public final class Headers {
    private static final CharSequence[] NONE = {};

    private CharSequence[] fields;
    private int size;

    /** The {@link #bit} of each name ever added. Most names that are asked for are absent, and fail here. */
    private long nameBits;

    /** What {@link #areAllPlain} has found, until a field is added. */
    private boolean knownToBePlain;

    public Headers() {
        fields = NONE;
    }

    /** With room for so many fields before it must grow. */
    public Headers(int capacity) {
        fields = new CharSequence[2 * capacity];
    }

    public static boolean isValidName(CharSequence name) {
        return !name.isEmpty() && HttpHeaderValidationUtil.validateToken(name) == -1;
    }

    public static boolean isValidValue(CharSequence value) {
        for (int i = 0; i < value.length(); i++) {
            if (value.charAt(i) > 0xff) return false;
        }
        return HttpHeaderValidationUtil.validateValidHeaderValue(value) == -1;
    }

    /** Whether a field belongs to one connection and so is never forwarded (RFC 9110, 7.6.1). */
    public static boolean isHopByHop(CharSequence name) {
        return switch (name.length()) {
            case 2 -> same(name, "te");
            case 7 -> same(name, "upgrade");
            case 10 -> same(name, "connection") || same(name, "keep-alive");
            case 14 -> same(name, "http2-settings");
            case 16 -> same(name, "proxy-connection");
            case 17 -> same(name, "transfer-encoding");
            default -> false;
        };
    }

    /** Whether two names are the same but for case. */
    public static boolean same(CharSequence name, CharSequence other) {
        if (name.length() != other.length()) return false;
        // The usual pair, a parsed name and a literal, for which Netty's comparison has no loop of its own.
        if (!(name instanceof AsciiString parsed && other instanceof String literal))
            return AsciiString.contentEqualsIgnoreCase(name, other);
        byte[] bytes = parsed.array();
        for (int i = 0, offset = parsed.arrayOffset(); i < literal.length(); i++) {
            char c = (char) (bytes[offset + i] & 0xff);
            char wanted = literal.charAt(i);
            if (c != wanted && AsciiString.toLowerCase(c) != AsciiString.toLowerCase(wanted)) return false;
        }
        return true;
    }

    /** A hash of a name's length and first letter, in either case. */
    private static long bit(CharSequence name) {
        int length = name.length();
        return length == 0 ? 1 : 1L << (length + 6 * name.charAt(0));
    }

    public int size() {
        return size;
    }

    /** The length of all names and values together. */
    public int textBytes() {
        int bytes = 0;
        for (int i = 0; i < 2 * size; i++) bytes += fields[i].length();
        return bytes;
    }

    /** The length of the fields and the empty line, as HTTP/1 spells them. */
    public int spelledBytes() {
        return textBytes() + size * ": \r\n".length() + "\r\n".length();
    }

    public boolean isEmpty() {
        return size == 0;
    }

    public CharSequence name(int index) {
        return fields[2 * index];
    }

    public CharSequence value(int index) {
        return fields[2 * index + 1];
    }

    public void setValue(int index, CharSequence value) {
        fields[2 * index + 1] = value;
    }

    /** The position of the first field with this name, or -1. */
    public int indexOf(CharSequence name) {
        return (nameBits & bit(name)) == 0 ? -1 : indexOf(name, 0);
    }

    private int indexOf(CharSequence name, int from) {
        for (int i = from; i < size; i++) {
            if (same(name(i), name)) return i;
        }
        return -1;
    }

    public boolean contains(CharSequence name) {
        return indexOf(name) >= 0;
    }

    /** The first value of this name. */
    public @Nullable String get(CharSequence name) {
        int index = indexOf(name);
        return index < 0 ? null : value(index).toString();
    }

    /** The value of a field that has just one line, without a copy. Null if it has none, or several. */
    public @Nullable CharSequence sole(CharSequence name) {
        int first = indexOf(name);
        return first < 0 || indexOf(name, first + 1) >= 0 ? null : value(first);
    }

    public List<String> getAll(CharSequence name) {
        List<String> values = new ArrayList<>(1);
        for (int i = indexOf(name); i >= 0; i = indexOf(name, i + 1)) values.add(value(i).toString());
        return values;
    }

    /** The items of a comma-separated field, over all its lines, trimmed. */
    public List<String> tokens(CharSequence name) {
        List<String> tokens = new ArrayList<>(2);
        for (String line : getAll(name)) {
            for (String token : line.split(",", -1)) {
                if (!token.isBlank()) tokens.add(token.strip());
            }
        }
        return tokens;
    }

    public boolean hasToken(CharSequence name, String token) {
        int first = indexOf(name);
        if (first < 0) return false;
        String line = value(first).toString();
        // The usual single item is not worth splitting.
        if (line.indexOf(',') < 0 && indexOf(name, first + 1) < 0)
            return line.strip().equalsIgnoreCase(token);
        return tokens(name).stream().anyMatch(token::equalsIgnoreCase);
    }

    /** Whether every name {@linkplain FieldNames#isPlain is plain}. Several steps of a request ask, and only one looks. */
    public boolean areAllPlain() {
        if (knownToBePlain) return true;
        for (int i = 0; i < size; i++) {
            if (!FieldNames.isPlain(name(i))) return false;
        }
        knownToBePlain = true;
        return true;
    }

    public Headers add(CharSequence name, CharSequence value) {
        if (2 * size == fields.length) fields = Arrays.copyOf(fields, Math.max(16, 2 * fields.length));
        fields[2 * size] = name;
        fields[2 * size + 1] = value;
        nameBits |= bit(name);
        knownToBePlain = false;
        size++;
        return this;
    }

    public Headers addAll(Headers others) {
        others.forEach(this::add);
        return this;
    }

    /** Replaces all fields of this name with one. */
    public Headers set(CharSequence name, CharSequence value) {
        return remove(name).add(name, value);
    }

    /** Extends the first field of this name with one more comma-separated item, or else adds the field. */
    public Headers append(CharSequence name, CharSequence item) {
        int index = indexOf(name);
        if (index < 0) return add(name, item);
        setValue(index, value(index) + ", " + item);
        return this;
    }

    /** As {@link #append}, unless the item is listed already. */
    public Headers merge(CharSequence name, String item) {
        return hasToken(name, item) ? this : append(name, item);
    }

    /** Makes one line of all that have this name, spelt as the first. */
    public Headers joinLines(CharSequence name) {
        int first = indexOf(name);
        if (first < 0 || indexOf(name, first + 1) < 0) return this;
        return set(name(first), String.join(FieldNames.separator(name), getAll(name)));
    }

    public Headers remove(CharSequence name) {
        int found = indexOf(name);
        if (found < 0) return this;
        int kept = found;
        while (found >= 0) {
            int from = found + 1;
            found = indexOf(name, from);
            int run = (found < 0 ? size : found) - from;
            System.arraycopy(fields, 2 * from, fields, 2 * kept, 2 * run);
            kept += run;
        }
        size = kept;
        return this;
    }

    /** Removes the fields whose name passes the test. */
    public Headers removeIf(Predicate<CharSequence> test) {
        int kept = 0;
        for (int i = 0; i < size; i++) {
            if (!test.test(name(i))) move(i, kept++);
        }
        size = kept;
        return this;
    }

    /** Removes the hop-by-hop fields, and those that {@code connection} names as such. */
    public Headers removeHopByHop() {
        if (namesFieldsInConnection()) tokens("connection").forEach(this::remove);
        return removeIf(Headers::isHopByHop);
    }

    /** False for the usual {@code connection: keep-alive}, which names only what goes anyway and is not worth splitting. */
    public boolean namesFieldsInConnection() {
        for (int i = indexOf("connection"); i >= 0; i = indexOf("connection", i + 1)) {
            if (!isHopByHop(value(i))) return true;
        }
        return false;
    }

    public void forEach(BiConsumer<CharSequence, CharSequence> action) {
        for (int i = 0; i < size; i++) action.accept(name(i), value(i));
    }

    public Headers copy() {
        Headers copy = new Headers();
        copy.fields = fields.clone();
        copy.size = size;
        copy.nameBits = nameBits;
        copy.knownToBePlain = knownToBePlain;
        return copy;
    }

    private void move(int from, int to) {
        if (from == to) return;
        fields[2 * to] = name(from);
        fields[2 * to + 1] = value(from);
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder();
        forEach((name, value) -> text.append(name).append(": ").append(value).append('\n'));
        return text.toString();
    }
}
