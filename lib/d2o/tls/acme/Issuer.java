package d2o.tls.acme;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MINUTES;

import d2o.loop.Backoff;
import d2o.tls.Identity;
import d2o.tls.Pkix;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URL;
import java.net.http.HttpClient;
import java.nio.channels.UnresolvedAddressException;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;
import org.shredzone.acme4j.AccountBuilder;
import org.shredzone.acme4j.Authorization;
import org.shredzone.acme4j.Login;
import org.shredzone.acme4j.Order;
import org.shredzone.acme4j.PollableResource;
import org.shredzone.acme4j.Problem;
import org.shredzone.acme4j.Session;
import org.shredzone.acme4j.Status;
import org.shredzone.acme4j.challenge.Http01Challenge;
import org.shredzone.acme4j.connector.Connection;
import org.shredzone.acme4j.exception.AcmeException;
import org.shredzone.acme4j.exception.AcmeLazyLoadingException;
import org.shredzone.acme4j.exception.AcmeNetworkException;
import org.shredzone.acme4j.exception.AcmeProtocolException;
import org.shredzone.acme4j.exception.AcmeRateLimitedException;
import org.shredzone.acme4j.exception.AcmeServerException;
import org.shredzone.acme4j.toolbox.JSONBuilder;

/**
 * Takes the orders of one name through the protocol. Authorities ration certificates, so an order that was interrupted
 * is resumed, with its key. This avoids the parts of acme4j that need BouncyCastle.
 */
final class Issuer {
    private static final int ORDER_TIMEOUT_MINUTES = 5;
    private static final Duration FIRST_POLL = Duration.ofMillis(100);

    /** An order that cannot be finished in this time is replaced. That stays within five certificates a week. */
    private static final Duration MAX_ORDER_AGE = Duration.ofDays(2);

    private record OpenOrder(URL location, KeyPair keys, Instant expiry) {}

    private final IssuanceOptions options;
    private final AcmeStorage storage;
    private final Challenges challenges;
    private final Lock orderLock;
    private @Nullable OpenOrder open;
    private @Nullable String token;

    Issuer(IssuanceOptions options, AcmeStorage storage, Challenges challenges, Lock orderLock) {
        this.options = options;
        this.storage = storage;
        this.challenges = challenges;
        this.orderLock = orderLock;
    }

    /** Blocks until there is a certificate, for a new key. */
    Identity issue(String name) throws AcmeFailure, InterruptedException {
        orderLock.lockInterruptibly();
        var over = new CompletableFuture<Void>();
        try {
            Instant deadline = Instant.now().plus(ORDER_TIMEOUT_MINUTES, ChronoUnit.MINUTES);
            HttpClient http = HttpClient.newBuilder().sslContext(trust()).build();
            // acme4j sets no time limit on a response's content, and leaves some unread, which close() would wait for.
            over.orTimeout(ORDER_TIMEOUT_MINUTES, MINUTES).whenComplete((_, _) -> http.shutdownNow());
            return attempt(name, new AcmeTransport(http), deadline);
        } catch (IOException | GeneralSecurityException e) {
            throw new AcmeFailure(reason(e));
        } finally {
            over.complete(null);
            orderLock.unlock();
        }
    }

    void forgetOrder() {
        open = null;
        if (token != null) challenges.close(token);
        token = null;
    }

    private Identity attempt(String name, AcmeTransport transport, Instant deadline)
            throws AcmeFailure, GeneralSecurityException, InterruptedException {
        try {
            Login login = logIn(transport);
            Order order = resumeOrCreate(login, name);
            return finish(login, order, name, requireNonNull(open).keys(), deadline);
        } catch (AcmeException | AcmeProtocolException | AcmeLazyLoadingException e) {
            Throwable cause = e instanceof AcmeLazyLoadingException && e.getCause() != null ? e.getCause() : e;
            // Only the authority's own word ends an order, not the error page of something in front of it.
            if (cause instanceof AcmeServerException && transport.wasRefusedForGood()) forgetOrder();
            throw new AcmeFailure(reason(cause), transport.retryAfter());
        }
    }

    /** The key is the account: for one that it knows, the authority makes no other (RFC 8555, 7.3.1). */
    private Login logIn(AcmeTransport transport) throws AcmeException, AcmeFailure, GeneralSecurityException {
        KeyPair keys = storage.accountKeys().orElse(null);
        if (keys == null) {
            keys = Pkix.newKeys();
            storage.saveAccountKeys(keys);
        }
        AccountBuilder account = new AccountBuilder().useKeyPair(keys).agreeToTermsOfService();
        if (options.email() != null) account.addEmail(options.email());
        return account.createLogin(new Session(options.directory(), transport));
    }

    private Order resumeOrCreate(Login login, String name) throws AcmeException, GeneralSecurityException {
        if (open != null && Instant.now().isBefore(open.expiry())) {
            Order order = login.bindOrder(open.location());
            order.fetch();
            if (order.getStatus() != Status.INVALID) return order;
        }
        forgetOrder();
        Order order = login.newOrder().domain(name).create();
        open = new OpenOrder(order.getLocation(), Pkix.newKeys(), Instant.now().plus(MAX_ORDER_AGE));
        return order;
    }

    /** Goes on from whichever state the order is in (RFC 8555, 7.1.6). */
    private Identity finish(Login login, Order order, String name, KeyPair keys, Instant deadline)
            throws AcmeException, AcmeFailure, GeneralSecurityException, InterruptedException {
        if (order.getStatus() == Status.PENDING) {
            for (Authorization authorization : order.getAuthorizations()) {
                if (authorization.getStatus() != Status.VALID) authorize(authorization, deadline);
            }
        }
        if (outcome(order, deadline) == Status.READY) {
            sleepUntil(submit(login, order, Pkix.request(name, keys)), deadline);
            order.fetch();
        }
        if (outcome(order, deadline) != Status.VALID) throw refusal(order.getError());
        Identity identity =
                new Identity(keys.getPrivate(), order.getCertificate().getCertificateChain());
        if (identity.chain().isEmpty()) throw new AcmeFailure("the authority sent no certificate");
        forgetOrder();
        if (!identity.isPair()) throw new AcmeFailure("the authority sent no certificate for our key");
        return identity;
    }

    private void authorize(Authorization authorization, Instant deadline)
            throws AcmeException, AcmeFailure, InterruptedException {
        Http01Challenge challenge = authorization
                .findChallenge(Http01Challenge.class)
                .orElseThrow(() -> new AcmeFailure("the authority offers no http-01 challenge"));
        // It stays open after an interruption, as the authority may be validating it.
        token = challenge.getToken();
        challenges.open(token, challenge.getAuthorization());
        if (challenge.getStatus() == Status.PENDING) challenge.trigger();
        if (outcome(challenge, deadline) != Status.VALID) throw refusal(challenge.getError());
    }

    /** Returns when to ask again (RFC 8555, 7.4). A call of {@code Order.execute} does not compile without BouncyCastle. */
    private static Instant submit(Login login, Order order, byte[] request) throws AcmeException {
        try (Connection connection = login.getSession().connect()) {
            connection.sendSignedRequest(
                    order.getFinalizeLocation(), new JSONBuilder().putBase64("csr", request), login);
            return connection.getRetryAfter().orElseGet(Instant::now);
        }
    }

    private static Status outcome(PollableResource resource, Instant deadline)
            throws AcmeException, AcmeFailure, InterruptedException {
        Backoff backoff = new Backoff(FIRST_POLL);
        Optional<Instant> retryAfter = Optional.empty();
        while (resource.getStatus() == Status.PENDING || resource.getStatus() == Status.PROCESSING) {
            Instant soonest = Instant.now().plus(backoff.next());
            sleepUntil(retryAfter.filter(soonest::isBefore).orElse(soonest), deadline);
            retryAfter = resource.fetch();
        }
        return resource.getStatus();
    }

    private static void sleepUntil(Instant next, Instant deadline) throws AcmeFailure, InterruptedException {
        if (next.isAfter(deadline)) {
            throw new AcmeFailure(
                    "the authority takes more than " + ORDER_TIMEOUT_MINUTES + " minutes",
                    Duration.between(Instant.now(), next)
                            .truncatedTo(ChronoUnit.SECONDS)
                            .plusSeconds(1));
        }
        Thread.sleep(Duration.between(Instant.now(), next));
    }

    private SSLContext trust() throws GeneralSecurityException, IOException {
        if (options.roots().isEmpty()) return SSLContext.getDefault();
        KeyStore roots = KeyStore.getInstance(KeyStore.getDefaultType());
        roots.load(null, null);
        for (X509Certificate root : options.roots()) roots.setCertificateEntry("root " + roots.size(), root);
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(roots);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, factory.getTrustManagers(), null);
        return context;
    }

    /** The order has failed, so the next attempt makes a new one. */
    private AcmeFailure refusal(Optional<Problem> problem) {
        forgetOrder();
        return new AcmeFailure(problem.map(Problem::toString).orElse("the authority refused, and gave no reason"));
    }

    private String reason(Throwable cause) {
        return switch (cause) {
            case AcmeRateLimitedException limited -> limited.getProblem().toString();
            case AcmeNetworkException network -> "cannot reach " + options.directory() + ": " + networkReason(network);
            default -> cause.getMessage() == null ? cause.toString() : cause.getMessage();
        };
    }

    /** The JDK's client gives its commonest failures no message. */
    private static String networkReason(Throwable failure) {
        Throwable cause = failure;
        while (cause.getCause() != null) cause = cause.getCause();
        if (cause instanceof UnresolvedAddressException) return "its name does not resolve";
        if (cause.getMessage() != null) return cause.getMessage();
        return failure.getCause() instanceof ConnectException ? "the connection failed" : cause.toString();
    }
}
