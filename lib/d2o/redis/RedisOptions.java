package d2o.redis;

import d2o.http.Authority;
import java.time.Duration;
import java.util.List;

/**
 * Which Redis to use, and how.
 *
 * @param credentials the arguments of AUTH, as octets: none, a password, or a user and a password
 */
public record RedisOptions(
        Authority address, List<String> credentials, int db, Duration connectTimeout, Duration commandTimeout) {

    RedisOptions withDb(int other) {
        return new RedisOptions(address, credentials, other, connectTimeout, commandTimeout);
    }

    /** Leaves the credentials out, as it goes into messages. */
    @Override
    public String toString() {
        return "Redis at " + (address.unixPath() == null ? address : address.unixPath());
    }
}
