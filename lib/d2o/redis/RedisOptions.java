package d2o.redis;

import d2o.dial.ClientTlsOptions;
import d2o.http.Authority;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Which Redis to use, and how.
 *
 * @param credentials the arguments of AUTH, as octets: none, a password, or a user and a password
 * @param tls null for cleartext
 * @param bufferBytes the bound on one reply, and on the commands that wait
 */
public record RedisOptions(
        Authority address,
        @Nullable ClientTlsOptions tls,
        List<String> credentials,
        int db,
        Duration connectTimeout,
        Duration commandTimeout,
        long bufferBytes) {
    public static final long DEFAULT_BUFFER_BYTES = 64L << 20;

    RedisOptions withDb(int other) {
        return new RedisOptions(address, tls, credentials, other, connectTimeout, commandTimeout, bufferBytes);
    }

    /** Leaves the credentials out, as it goes into messages. */
    @Override
    public String toString() {
        return "Redis at " + (address.unixPath() == null ? address : address.unixPath());
    }
}
