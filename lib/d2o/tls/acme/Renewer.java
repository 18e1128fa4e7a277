package d2o.tls.acme;

import static java.util.Comparator.naturalOrder;

import d2o.loop.Backoff;
import d2o.loop.ErrorLog;
import d2o.loop.Platform;
import d2o.tls.CertificateWatcher;
import d2o.tls.Identity;
import d2o.tls.Keyring;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps the certificate of one name fresh, on a thread of its own. */
final class Renewer {
    /** The wall clock may jump, and a sleep does not count the time for which the machine is suspended. */
    private static final Duration LONGEST_SLEEP = Duration.ofHours(1);

    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(5);

    private final String name;
    private final Issuer issuer;
    private final AcmeStorage storage;
    private final Backoff backoff;
    private final ErrorLog log;
    private final CertificateWatcher renewals;
    private final Thread thread;
    private final Set<Keyring> keyrings = new HashSet<>();
    private volatile @Nullable Identity current;
    private volatile boolean stopped;

    /** In use, but not on disk yet. Only the writing is tried again, as authorities ration certificates. */
    private @Nullable Identity unsaved;

    private Renewer(String name, Issuer issuer, AcmeStorage storage, Backoff backoff, Platform platform) {
        this.name = name;
        this.issuer = issuer;
        this.storage = storage;
        this.backoff = backoff;
        this.log = platform.errorLog();
        this.renewals = CertificateWatcher.of(platform);
        this.thread = Thread.ofVirtual().name("d2o-acme " + name).unstarted(this::run);
    }

    static Renewer start(String name, Issuer issuer, AcmeStorage storage, Backoff backoff, Platform platform) {
        Renewer renewer = new Renewer(name, issuer, storage, backoff, platform);
        try {
            storage.identity(name).ifPresent(renewer::use);
        } catch (AcmeFailure e) {
            renewer.log.log("acme: " + e.getMessage() + "; ordering a new certificate");
        }
        renewer.thread.start();
        return renewer;
    }

    synchronized void add(Keyring keyring) {
        keyrings.add(keyring);
        Identity identity = current;
        if (identity != null) keyring.put(name, identity);
    }

    synchronized void remove(Keyring keyring) {
        keyrings.remove(keyring);
    }

    synchronized boolean isWanted() {
        return !keyrings.isEmpty();
    }

    void stop() {
        stopped = true;
        thread.interrupt();
        try {
            thread.join(STOP_TIMEOUT);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    private void run() {
        try {
            while (!stopped) Thread.sleep(step());
        } catch (InterruptedException _) {
            // No config wants this name any more.
        } finally {
            issuer.forgetOrder();
        }
    }

    /** Does what is due, and returns how long to wait before looking again. */
    private Duration step() throws InterruptedException {
        Duration left = untilDue();
        if (unsaved == null && left.isPositive()) return left.compareTo(LONGEST_SLEEP) < 0 ? left : LONGEST_SLEEP;
        try {
            if (!left.isPositive()) order();
            save();
        } catch (AcmeFailure e) {
            return failed(e);
        } catch (RuntimeException e) {
            return failed(new AcmeFailure(e.toString()));
        }
        // With a wrong clock, a new certificate can be due at once.
        if (!untilDue().isPositive()) return failed(new AcmeFailure("the new one is old already; check the clock"));
        backoff.reset();
        return Duration.ZERO;
    }

    private void order() throws AcmeFailure, InterruptedException {
        Identity issued = issuer.issue(name);
        unsaved = issued;
        use(issued);
        // The check reads other listeners' files too, which an interrupt from stop() must not break off.
        CompletableFuture.runAsync(renewals::checkNow, Thread::startVirtualThread)
                .join();
    }

    private void save() throws AcmeFailure {
        Identity identity = unsaved;
        if (identity == null) return;
        storage.save(name, identity);
        unsaved = null;
        log.log("acme: obtained a certificate for %s, valid until %s".formatted(name, expiry(identity)));
    }

    private synchronized void use(Identity identity) {
        current = identity;
        keyrings.forEach(keyring -> keyring.put(name, identity));
    }

    /** Renewal is due after two thirds of the lifetime, which leaves a third for things to go wrong. */
    private Duration untilDue() {
        Identity identity = current;
        if (identity == null) return Duration.ZERO;
        X509Certificate leaf = identity.chain().getFirst();
        Duration lifetime = Duration.between(leaf.getNotBefore().toInstant(), expiry(identity));
        return Duration.between(Instant.now(), expiry(identity).minus(lifetime.dividedBy(3)));
    }

    private Duration failed(AcmeFailure failure) {
        Duration pause = Stream.of(backoff.next(), failure.minimumPause())
                .max(naturalOrder())
                .orElseThrow();
        if (stopped) return pause;
        Identity kept = current;
        String action = kept == null ? "obtain" : "renew";
        if (unsaved != null) action = "store";
        log.log("acme: cannot %s the certificate for %s: %s; %strying again in %s"
                .formatted(
                        action,
                        name,
                        failure.getMessage(),
                        kept == null ? "" : "keeping the one that is valid until " + expiry(kept) + ", and ",
                        pause.toString().substring("PT".length()).toLowerCase(Locale.ROOT)));
        return pause;
    }

    private static Instant expiry(Identity identity) {
        return identity.chain().getFirst().getNotAfter().toInstant();
    }
}
