package d2o.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import d2o.protocol.golomb.GolombReader;
import d2o.protocol.golomb.GolombWriter;
import d2o.protocol.golomb.UnaryBit;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import picocli.CommandLine;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code bin/golombset}. */
@Command(
        name = "golombset",
        description = "Packs a set of integers into close to the fewest bits. Reads stdin and writes stdout.")
public final class Golombset implements Callable<Integer> {
    /** The header holds the size of a remainder. */
    private static final int HEADER_BITS = 5;

    /** The header allows remainders of 31 bits, and larger keys would need very long quotients. */
    private static final long MAX_KEY = (1L << 32) - 1;

    private static final Pattern DECIMAL = Pattern.compile("0*[0-9]{1,10}");

    static final class Direction {
        @Option(names = "--encode", required = true, description = "From ascending integers, one a line, to bytes.")
        boolean encode;

        @Option(names = "--decode", required = true, description = "From bytes to integers.")
        boolean decode;
    }

    @ArgGroup(multiplicity = "1")
    Direction direction = new Direction();

    @Mixin
    StandardOptions standard = new StandardOptions();

    private Golombset() {}

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Golombset()).execute(arguments));
    }

    @Override
    public Integer call() throws IOException {
        byte[] input = System.in.readAllBytes();
        try {
            System.out.write(
                    direction.encode
                            ? encode(new String(input, UTF_8))
                            : decode(input).getBytes(UTF_8));
        } catch (IllegalArgumentException e) {
            System.err.println("golombset: " + e.getMessage());
            return 1;
        }
        if (!System.out.checkError()) return 0;
        System.err.println("golombset: cannot write the output");
        return 1;
    }

    /** @throws IllegalArgumentException naming the line that is wrong */
    static byte[] encode(String text) {
        long[] keys = parse(text);
        long meanGap = keys.length == 0 ? 0 : keys[keys.length - 1] / keys.length;
        int remainderBits = Math.max(0, Long.SIZE - 1 - Long.numberOfLeadingZeros(meanGap));
        return new GolombWriter(UnaryBit.ONES)
                .writeBits(remainderBits, HEADER_BITS)
                .writeKeys(keys, remainderBits)
                .finish();
    }

    static String decode(byte[] bytes) {
        GolombReader reader = new GolombReader(UnaryBit.ONES, bytes);
        int remainderBits = (int) reader.readBits(HEADER_BITS);
        if (remainderBits < 0)
            throw new IllegalArgumentException("the input is empty, but even an empty set takes a byte");
        return Arrays.stream(reader.readKeys(remainderBits))
                .mapToObj(key -> key + "\n")
                .collect(Collectors.joining());
    }

    private static long[] parse(String text) {
        LongStream.Builder keys = LongStream.builder();
        long previous = -1;
        int number = 0;
        for (String line :
                text.replaceFirst("^\\uFEFF", "").lines().map(String::strip).toList()) {
            number++;
            if (line.isEmpty()) continue;
            long key = DECIMAL.matcher(line).matches() ? Long.parseLong(line) : -1;
            if (key < 0 || key > MAX_KEY) {
                String shown = line.replaceAll("\\p{Cc}", "?");
                throw new IllegalArgumentException("line %d: expected a whole number between 0 and %d, got \"%.40s\""
                        .formatted(number, MAX_KEY, shown));
            }
            if (key <= previous) {
                throw new IllegalArgumentException(
                        "line %d: %d follows %d, but keys must ascend (try sort -nu)".formatted(number, key, previous));
            }
            keys.add(key);
            previous = key;
        }
        return keys.build().toArray();
    }
}
