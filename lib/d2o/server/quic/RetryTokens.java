package d2o.server.quic;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.handler.codec.quic.QuicTokenHandler;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.function.BooleanSupplier;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Decides whether a first packet gets a connection. Its sender may be forged, so under pressure it gets a Retry instead,
 * which costs no state, and must come back with that packet's token (RFC 9000, 8.1.2). A token holds its time of issue,
 * a signature that also covers the client's address and port, and the connection ID that the client began with.
 */
public final class RetryTokens implements QuicTokenHandler {
    private static final String ALGORITHM = "HmacSHA256";
    private static final long LIFETIME_SECONDS = 30;
    private static final int SIGNATURE_BYTES = 32;
    private static final int ID_OFFSET = Long.BYTES + SIGNATURE_BYTES;
    private static final int MAX_ID_BYTES = 20;
    private static final int INVALID = -1;

    private final SecretKeySpec key;
    private final long origin = System.nanoTime();
    private final BooleanSupplier demandsProof;
    private final BooleanSupplier hasRoom;

    public RetryTokens(BooleanSupplier demandsProof, BooleanSupplier hasRoom) {
        byte[] secret = new byte[SIGNATURE_BYTES];
        new SecureRandom().nextBytes(secret);
        this.key = new SecretKeySpec(secret, ALGORITHM);
        this.demandsProof = demandsProof;
        this.hasRoom = hasRoom;
    }

    @Override
    public boolean writeToken(ByteBuf token, ByteBuf firstId, InetSocketAddress client) {
        if (hasRoom.getAsBoolean() && !demandsProof.getAsBoolean()) return false;
        long now = now();
        token.writeLong(now).writeBytes(sign(now, firstId, client)).writeBytes(firstId.slice());
        return true;
    }

    /** Without room the packet is dropped. The client sends it again, much as if it waited in TCP's backlog. */
    @Override
    public int validateToken(ByteBuf token, InetSocketAddress client) {
        int idBytes = token.readableBytes() - ID_OFFSET;
        if (idBytes < 0 || idBytes > MAX_ID_BYTES || !hasRoom.getAsBoolean()) return INVALID;
        ByteBuf parts = token.slice();
        long issuedAt = parts.readLong();
        byte[] signature = ByteBufUtil.getBytes(parts.readSlice(SIGNATURE_BYTES));
        boolean genuine = MessageDigest.isEqual(signature, sign(issuedAt, parts, client));
        return genuine && now() - issuedAt <= LIFETIME_SECONDS ? ID_OFFSET : INVALID;
    }

    @Override
    public int maxTokenLength() {
        return ID_OFFSET + MAX_ID_BYTES;
    }

    private long now() {
        return NANOSECONDS.toSeconds(System.nanoTime() - origin);
    }

    private byte[] sign(long issuedAt, ByteBuf firstId, InetSocketAddress client) {
        byte[] address = client.getAddress().getAddress();
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            mac.update(ByteBuffer.allocate(Long.BYTES + 2 * Integer.BYTES)
                    .putLong(issuedAt)
                    .putInt(client.getPort())
                    .putInt(address.length)
                    .flip());
            mac.update(address);
            return mac.doFinal(ByteBufUtil.getBytes(firstId));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has " + ALGORITHM, e);
        }
    }
}
