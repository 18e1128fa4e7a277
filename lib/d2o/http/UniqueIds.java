package d2o.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.concurrent.ThreadLocalRandom;

/** Makes ids for requests. They differ between requests and servers, but are no secrets. */
public final class UniqueIds {
    private static final byte[] DIGITS = "0123456789abcdef".getBytes(ISO_8859_1);

    /** Sets apart two servers whose generators were seeded in the same instant. */
    private static final long SALT = System.nanoTime() * 0x9e3779b97f4a7c15L;

    private UniqueIds() {}

    /** 32 hexadecimal digits. */
    public static String next() {
        byte[] text = new byte[32];
        spell(ThreadLocalRandom.current().nextLong() ^ SALT, text, 0);
        spell(ThreadLocalRandom.current().nextLong(), text, 16);
        return new String(text, ISO_8859_1);
    }

    private static void spell(long bits, byte[] text, int at) {
        for (int i = 0; i < 16; i++) text[at + i] = DIGITS[(int) (bits >>> (4 * i)) & 15];
    }
}
