package d2o.body;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;

/**
 * Replaces texts in a stream of bytes, with the same result wherever the stream is cut. The leftmost match wins, and
 * of those the longest. What it has put in is not searched again. It holds back only what may be the start of a match.
 */
public final class Replacer {
    /** @param text not empty */
    @SuppressWarnings("ArrayRecordComponent") // Rules are never compared.
    public record Rule(byte[] text, byte[] replacement) {}

    /** A short text with a long replacement can make a chunk grow a thousandfold. */
    private static final int MAX_OUTPUT_BYTES = 64 * 1024;

    private final Rule[] longestFirst;
    private final boolean[] startsAText = new boolean[256];
    private byte[] held = {};

    public Replacer(List<Rule> rules) {
        longestFirst = rules.stream()
                .sorted(Comparator.comparingInt(rule -> -rule.text().length))
                .toArray(Rule[]::new);
        rules.forEach(rule -> startsAText[rule.text()[0] & 0xff] = true);
    }

    /** {@code output} owns the arrays that it gets, and none is empty. */
    public void write(byte[] chunk, Consumer<byte[]> output) {
        byte[] input = Arrays.copyOf(held, held.length + chunk.length);
        System.arraycopy(chunk, 0, input, held.length, chunk.length);
        scan(input, false, output);
    }

    public void finish(Consumer<byte[]> output) {
        scan(held, true, output);
    }

    private void scan(byte[] input, boolean isLast, Consumer<byte[]> output) {
        ByteArrayOutputStream edited = new ByteArrayOutputStream(input.length);
        int copied = 0;
        int at = 0;
        while (at < input.length) {
            int found = startsAText[input[at] & 0xff] ? ruleAt(input, at, isLast) : -1;
            if (found < 0) {
                at++;
                continue;
            }
            Rule rule = longestFirst[found];
            if (at + rule.text().length > input.length) break;
            edited.write(input, copied, at - copied);
            edited.writeBytes(rule.replacement());
            at += rule.text().length;
            copied = at;
            if (edited.size() >= MAX_OUTPUT_BYTES) flush(edited, output);
        }
        edited.write(input, copied, at - copied);
        held = Arrays.copyOfRange(input, at, input.length);
        flush(edited, output);
    }

    /** The longest rule that matches here, or that still may if more input follows; -1 if there is none. */
    private int ruleAt(byte[] input, int at, boolean isLast) {
        for (int i = 0; i < longestFirst.length; i++) {
            byte[] text = longestFirst[i].text();
            int length = Math.min(text.length, input.length - at);
            if ((length == text.length || !isLast) && Arrays.equals(input, at, at + length, text, 0, length)) return i;
        }
        return -1;
    }

    private static void flush(ByteArrayOutputStream edited, Consumer<byte[]> output) {
        if (edited.size() > 0) output.accept(edited.toByteArray());
        edited.reset();
    }
}
