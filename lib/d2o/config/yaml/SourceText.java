package d2o.config.yaml;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import d2o.config.ConfigError;
import d2o.config.Position;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The text of one config file, without a byte order mark and with Unix line ends. Offsets count code points. */
public final class SourceText {
    interface Opener {
        InputStream open(Path file) throws IOException;
    }

    static final int MAX_BYTES = 32 << 20;

    private final String name;
    private final String text;
    private final @Nullable Position includedFrom;
    private final String[] lines;
    private final int[] lineStarts;

    public SourceText(String name, String text, @Nullable Position includedFrom) {
        this.name = name;
        this.text = text.replaceFirst("^\uFEFF", "").replaceAll("\r\n?", "\n");
        this.includedFrom = includedFrom;
        this.lines = this.text.split("\n", -1);
        this.lineStarts = new int[lines.length];
        IntStream.range(1, lines.length).forEach(i -> lineStarts[i] = lineStarts[i - 1] + length(lines[i - 1]) + 1);
    }

    static SourceText read(Path file, Opener opener, @Nullable Position includedFrom) {
        byte[] bytes;
        try (InputStream in = opener.open(file)) {
            bytes = in.readNBytes(MAX_BYTES + 1);
        } catch (IOException e) {
            throw new ConfigError(includedFrom, "cannot read " + file + ": " + ConfigError.reason(e));
        }
        if (bytes.length > MAX_BYTES) {
            throw new ConfigError(includedFrom, "cannot read " + file + ": it is larger than 32 MiB");
        }
        Charset charset = hasUtf16Mark(bytes) ? UTF_16 : UTF_8;
        CharBuffer decoded = CharBuffer.allocate(bytes.length);
        boolean malformed = charset.newDecoder()
                .decode(ByteBuffer.wrap(bytes), decoded, true)
                .isError();
        SourceText source = new SourceText(file.toString(), decoded.flip().toString(), includedFrom);
        if (!malformed) return source;
        int offset = length(source.text);
        Position place = new SourceText(source.name, new String(bytes, charset), includedFrom).position(offset, offset);
        throw new ConfigError(place, "this is not " + charset + " text").withHint("save the file as UTF-8");
    }

    String text() {
        return text;
    }

    /** The part of the range that is on its first line. */
    Position position(int start, int end) {
        int found = Arrays.binarySearch(lineStarts, start);
        int index = found >= 0 ? found : -found - 2;
        int column = start - lineStarts[index];
        int lineEnd = index + 1 < lines.length ? lineStarts[index + 1] - 1 : lineStarts[index] + length(lines[index]);
        return new Position(name, index + 1, column + 1, Math.min(end, lineEnd) - start, lines[index], includedFrom);
    }

    private static boolean hasUtf16Mark(byte[] bytes) {
        if (bytes.length < 2) return false;
        char first = ByteBuffer.wrap(bytes).getChar();
        return first == 0xFEFF || first == 0xFFFE;
    }

    private static int length(String text) {
        return text.codePointCount(0, text.length());
    }
}
