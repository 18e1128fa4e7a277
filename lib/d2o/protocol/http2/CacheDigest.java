package d2o.protocol.http2;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.http.Headers;
import d2o.protocol.golomb.GolombReader;
import d2o.protocol.golomb.UnaryBit;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;

/** The {@code cache-digest} request header, in which a client lists hashes of the URLs that it has fresh. */
final class CacheDigest {
    private static final String NAME = "cache-digest";
    private static final int SIZE_FIELD_BITS = 5;

    /** Digests are decoded for each push, so their size bounds the work that a client can cause. */
    private static final int MAX_CHARS = 8192;

    private CacheDigest() {}

    static boolean saysFresh(Headers request, String url) {
        boolean fresh = false;
        int chars = 0;
        for (String digest : request.tokens(NAME)) {
            chars += digest.length();
            if (chars > MAX_CHARS) break;
            List<String> parts =
                    Stream.of(digest.split(";", -1)).map(String::strip).toList();
            if (parts.contains("reset")) fresh = false;
            // Keys with validators depend on an etag, which is unknown when the promise is due.
            if (!parts.contains("stale") && !parts.contains("validators")) fresh |= lists(parts.getFirst(), url);
        }
        return fresh;
    }

    private static boolean lists(String digest, String url) {
        GolombReader reader = new GolombReader(UnaryBit.ZEROS, Base64Url.decodeOrEmpty(digest));
        int countBits = (int) reader.readBits(SIZE_FIELD_BITS);
        int remainderBits = (int) reader.readBits(SIZE_FIELD_BITS);
        if (remainderBits < 0 || countBits + remainderBits == 0) return false;
        long hash =
                ByteBuffer.wrap(DigestUtils.sha256(url.getBytes(ISO_8859_1))).getLong();
        long key = hash >>> (Long.SIZE - countBits - remainderBits);
        return Arrays.binarySearch(reader.readKeys(remainderBits), key) >= 0;
    }
}
