package d2o.protocol.http2;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.http.Headers;
import d2o.http.Target;
import d2o.protocol.golomb.GolombReader;
import d2o.protocol.golomb.GolombWriter;
import d2o.protocol.golomb.UnaryBit;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import java.util.BitSet;
import java.util.Optional;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/** Cache-aware server push: a fingerprint of what a client has been sent, which it brings back in a cookie. */
final class Casper {
    private static final String COOKIE_PREFIX = "h2o_casper=";
    private static final String COOKIE_ATTRIBUTES = "; Path=/; Expires=Tue, 01 Jan 2030 00:00:00 GMT; Secure";
    private static final int REMAINDER_BITS = 6;

    /** Browsers drop a larger cookie (RFC 6265, 6.1). */
    private static final int MAX_COOKIE_BYTES = 4096;

    /** @param tracksAll whether every type is tracked, or only those that block rendering */
    record Options(int capacityBits, boolean tracksAll) {
        private static final Options DEFAULT = new Options(13, false);

        static Optional<Options> parse(Node node) {
            if (!node.isMapping()) return node.flag() ? Optional.of(DEFAULT) : Optional.empty();
            Attributes keys = node.attributes("capacity-bits", "tracking-types");
            return Optional.of(new Options(
                    keys.get("capacity-bits")
                            .map(bits -> bits.intBetween(0, 15))
                            .orElse(DEFAULT.capacityBits),
                    keys.get("tracking-types")
                            .map(types ->
                                    types.keyword("blocking-assets", "all").equals("all"))
                            .orElse(DEFAULT.tracksAll)));
        }
    }

    private final int capacity;
    private final BitSet keys = new BitSet();

    /** Null while it has to be encoded anew. */
    private @Nullable String cookie;

    Casper(int capacityBits) {
        this.capacity = 1 << capacityBits;
    }

    /** Adds what the request's cookie says. A damaged one at worst costs that client some pushes. */
    void merge(Headers request) {
        for (String line : request.getAll(HttpHeaderNames.COOKIE)) {
            for (String pair : line.split(";", -1)) {
                if (pair.strip().startsWith(COOKIE_PREFIX)) merge(pair.strip().substring(COOKIE_PREFIX.length()));
            }
        }
    }

    boolean contains(Target target) {
        return keys.get(keyOf(target));
    }

    void add(Target target) {
        add(keyOf(target));
    }

    /** Adds the {@code set-cookie} field, if there is anything to remember and it fits. */
    void addCookieTo(Headers response) {
        if (keys.isEmpty()) return;
        if (cookie == null) {
            byte[] packed = new GolombWriter(UnaryBit.ZEROS)
                    .writeKeys(keys.stream().asLongStream().toArray(), REMAINDER_BITS)
                    .finish();
            cookie = COOKIE_PREFIX + Base64.getUrlEncoder().withoutPadding().encodeToString(packed) + COOKIE_ATTRIBUTES;
        }
        if (cookie.length() <= MAX_COOKIE_BYTES) response.add(HttpHeaderNames.SET_COOKIE, cookie);
    }

    private void merge(String value) {
        if (value.length() > MAX_COOKIE_BYTES) return;
        for (long key : new GolombReader(UnaryBit.ZEROS, Base64Url.decodeOrEmpty(value)).readKeys(REMAINDER_BITS)) {
            if (key < capacity) add((int) key);
        }
    }

    private void add(int key) {
        if (!keys.get(key)) cookie = null;
        keys.set(key);
    }

    private int keyOf(Target target) {
        byte[] hash = DigestUtils.sha1(target.raw().getBytes(ISO_8859_1));
        return ByteBuffer.wrap(hash).order(ByteOrder.LITTLE_ENDIAN).getInt() & (capacity - 1);
    }
}
