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

    private static final int BITS_OF_A_BYTE = 6;

    private final Rule[] longestFirst;

    /** Which pairs of bytes may start a text, by their low bits. A single byte is too common to rule much out. */
    private final boolean[] starts = new boolean[1 << (2 * BITS_OF_A_BYTE)];

    private byte[] held = {};

    public Replacer(List<Rule> rules) {
        longestFirst = rules.stream()
                .sorted(Comparator.comparingInt(rule -> -rule.text().length))
                .toArray(Rule[]::new);
        for (Rule rule : rules) {
            byte[] text = rule.text();
            if (text.length > 1) starts[pair(text[0], text[1])] = true;
            else Arrays.fill(starts, pair(text[0], 0), pair(text[0], -1) + 1, true);
        }
    }

    /** {@code output} owns the arrays that it gets, and none is empty. */
    public void write(byte[] chunk, Consumer<byte[]> output) {
        byte[] input = chunk;
        if (held.length > 0) {
            input = Arrays.copyOf(held, held.length + chunk.length);
            System.arraycopy(chunk, 0, input, held.length, chunk.length);
        }
        scan(input, false, output);
    }

    public void finish(Consumer<byte[]> output) {
        scan(held, true, output);
    }

    private void scan(byte[] input, boolean isLast, Consumer<byte[]> output) {
        ByteArrayOutputStream edited = new ByteArrayOutputStream(input.length + input.length / 8);
        int copied = 0;
        int at = 0;
        while ((at = nextCandidate(input, at)) < input.length) {
            int found = ruleAt(input, at, isLast);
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

    /** The last byte always is one, as nothing follows it yet. */
    private int nextCandidate(byte[] input, int from) {
        int at = from;
        while (at < input.length - 1 && !starts[pair(input[at], input[at + 1])]) at++;
        return at;
    }

    private static int pair(int first, int second) {
        int mask = (1 << BITS_OF_A_BYTE) - 1;
        return (first & mask) << BITS_OF_A_BYTE | (second & mask);
    }

    /** The longest rule that matches here, or that still may if more input follows; -1 if there is none. */
    private int ruleAt(byte[] input, int at, boolean isLast) {
        for (int i = 0; i < longestFirst.length; i++) {
            byte[] text = longestFirst[i].text();
            if (text[0] != input[at]) continue;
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
