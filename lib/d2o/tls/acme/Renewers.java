package d2o.tls.acme;

import d2o.loop.Backoff;
import d2o.loop.Platform;
import d2o.tls.Keyring;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The renewers of one server. They outlast a config, so that a reload neither breaks off an order nor cuts a back-off
 * short. Each runs for as long as some config subscribes to it.
 */
final class Renewers {
    interface Subscription {
        void cancel();
    }

    private record Key(String name, IssuanceOptions options, Path storage) {}

    private final Platform platform;
    private final Challenges challenges = new Challenges();
    private final Map<Key, Renewer> running = new HashMap<>();

    /** Authorities limit the rate of requests, and the first order makes the account that the others use. */
    private final Lock oneOrderAtATime = new ReentrantLock(true);

    private Renewers(Platform platform) {
        this.platform = platform;
    }

    static Renewers of(Platform platform) {
        return platform.lasting(Renewers.class, () -> new Renewers(platform));
    }

    Challenges challenges() {
        return challenges;
    }

    /** A stored certificate is in {@code keyring} when this returns. */
    synchronized Subscription subscribe(String name, IssuanceOptions options, AcmeStorage storage, Keyring keyring) {
        Key key = new Key(name, options, storage.folder());
        Renewer renewer = running.computeIfAbsent(key, _ -> {
            Issuer issuer = new Issuer(options, storage, challenges, oneOrderAtATime);
            return Renewer.start(name, issuer, storage, new Backoff(options.firstRetry()), platform);
        });
        renewer.add(keyring);
        return () -> cancel(key, renewer, keyring);
    }

    private synchronized void cancel(Key key, Renewer renewer, Keyring keyring) {
        renewer.remove(keyring);
        if (renewer.isWanted()) return;
        running.remove(key);
        renewer.stop();
    }
}
