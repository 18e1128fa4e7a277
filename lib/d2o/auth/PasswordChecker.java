package d2o.auth;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import org.apache.commons.codec.digest.DigestUtils;

/**
 * Checks passwords on threads of its own, and remembers the right ones. So a flood of wrong passwords takes only part
 * of the CPU, and those who have logged in never queue behind it. In the queue, clients take turns.
 */
public final class PasswordChecker {
    private static final int REMEMBERED_LOGINS = 100_000;
    private static final Duration REMEMBERED_WHILE_IDLE = Duration.ofMinutes(5);

    private final BiPredicate<byte[], String> matcher;
    private final ThreadPoolExecutor threads;
    private final byte[] key = new byte[32];
    private final Cache<BigInteger, Boolean> remembered = Caffeine.newBuilder()
            .maximumSize(REMEMBERED_LOGINS)
            .expireAfterAccess(REMEMBERED_WHILE_IDLE)
            .build();
    private final Map<String, Integer> pendingByClient = new ConcurrentHashMap<>();
    private final AtomicInteger pending = new AtomicInteger();
    private final AtomicLong arrivals = new AtomicLong();

    /** @param matcher tells whether a password fits a hash */
    public PasswordChecker(int threadCount, BiPredicate<byte[], String> matcher) {
        this.matcher = matcher;
        this.threads = new ThreadPoolExecutor(
                threadCount,
                threadCount,
                30,
                SECONDS,
                new PriorityBlockingQueue<>(16, Comparator.comparing(Check.class::cast, Check.ORDER)),
                Thread.ofPlatform().name("d2o-password-", 0).daemon().factory());
        threads.allowCoreThreadTimeOut(true);
        new SecureRandom().nextBytes(key);
    }

    /**
     * Whether the password fits the hash. Cancel the result to give up its check.
     *
     * @param client a login is remembered for its client alone, or anyone could test guesses against it at no cost
     * @param maxPending how many checks may be pending in all; one client may have half of them
     * @throws RejectedExecutionException if there would be more
     */
    public CompletableFuture<Boolean> check(String client, byte[] password, String hash, int maxPending) {
        BigInteger login = keyedHash(client, password, hash);
        if (remembered.getIfPresent(login) != null) return CompletableFuture.completedFuture(true);
        int rank = pendingByClient.merge(client, 1, Integer::sum);
        if (pending.incrementAndGet() > maxPending || rank > Math.ceilDiv(maxPending, 2)) {
            release(client);
            throw new RejectedExecutionException("too many passwords are waiting to be checked");
        }
        Check check = new Check(client, rank, login, password, hash);
        threads.execute(check);
        return check.result;
    }

    private BigInteger keyedHash(String client, byte[] password, String hash) {
        MessageDigest digest = DigestUtils.getSha256Digest();
        digest.update(key);
        digest.update((client + "\n" + hash + "\n").getBytes(ISO_8859_1));
        return new BigInteger(digest.digest(password));
    }

    private void release(String client) {
        pending.decrementAndGet();
        pendingByClient.compute(client, (_, count) -> count == null || count == 1 ? null : count - 1);
    }

    private final class Check implements Runnable {
        /** Everyone's first check comes before anyone's second. */
        static final Comparator<Check> ORDER =
                Comparator.<Check>comparingInt(check -> check.rank).thenComparingLong(check -> check.arrival);

        final CompletableFuture<Boolean> result = new CompletableFuture<>();
        private final long arrival = arrivals.incrementAndGet();
        private final String client;
        private final int rank;
        private final BigInteger login;
        private final byte[] password;
        private final String hash;

        Check(String client, int rank, BigInteger login, byte[] password, String hash) {
            this.client = client;
            this.rank = rank;
            this.login = login;
            this.password = password;
            this.hash = hash;
        }

        @Override
        public void run() {
            boolean matches = false;
            try {
                // A client's first requests often come together, and one check then serves them all.
                matches = !result.isDone() && (remembered.getIfPresent(login) != null || matcher.test(password, hash));
                if (matches) remembered.put(login, true);
            } catch (RuntimeException e) {
                result.completeExceptionally(e);
            } finally {
                release(client);
                result.complete(matches);
            }
        }
    }
}
