package d2o.tls.acme;

import static d2o.config.Level.GLOBAL;

import d2o.config.Directive;
import d2o.config.Directive.Phase;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.config.User;
import d2o.core.CoreSettings;
import d2o.core.Exchange;
import d2o.core.service.Service;
import d2o.core.settings.Setting;
import d2o.http.Authority;
import d2o.loop.Platform;
import d2o.os.Privileges;
import d2o.tls.CertificateWatcher;
import d2o.tls.Keyring;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** The {@code acme} directive: keeps one config's keyring filled. */
public final class Acme implements Service {
    private static final Setting<Optional<AcmeOptions>> OPTIONS = Setting.withDefault(Optional.empty());

    /** Such a name is also safe as the name of a file. */
    private static final Pattern CERTIFIABLE = Pattern.compile("([a-z0-9][a-z0-9-]*\\.)+[a-z][a-z0-9-]*");

    public static final Feature FEATURE = Feature.of(
                    "Automatic certificates",
                    Directive.named("acme")
                            .at(GLOBAL)
                            .doc("Obtains and renews a certificate for each host on a listener whose `ssl` names none."
                                    + " `accept-tos: YES` is required. The other attributes are `email`, `directory`"
                                    + " (default: Let's Encrypt's), `ca-file`, `storage` (default: `/var/lib/d2o/acme`)"
                                    + " and `retry-interval`; see [Certificates](certificates.md). Default: none.")
                            .example("acme: {email: admin@example.com, accept-tos: YES}")
                            .does(Phase.SETTINGS, Acme::enable))
            .withFinisher(Acme::finish);

    private final AcmeOptions options;
    private final Keyring keyring;
    private final List<String> names;
    private final Optional<User> user;
    private final List<Renewers.Subscription> subscriptions = new ArrayList<>();

    private Acme(AcmeOptions options, Keyring keyring, List<String> names, Optional<User> user) {
        this.options = options;
        this.keyring = keyring;
        this.names = names;
        this.user = user;
        names.forEach(keyring::expect);
    }

    @Override
    public void check() {
        options.issuance(Privileges.OWN);
        options.storage().check(user);
    }

    @Override
    public void start(Platform platform) {
        IssuanceOptions issuance = options.issuance(platform.privileges());
        AcmeStorage storage = options.storage();
        storage.prepare(user);
        Renewers renewers = Renewers.of(platform);
        // Not sooner: the storage is the user's, so root must neither trust what is in it nor leave files there.
        platform.whenServing(() -> {
            for (String name : names) subscriptions.add(renewers.subscribe(name, issuance, storage, keyring));
            CertificateWatcher.of(platform).checkNow();
        });
    }

    @Override
    public void close() {
        subscriptions.forEach(Renewers.Subscription::cancel);
        subscriptions.clear();
    }

    private static void enable(Node node, Scope global) {
        global.set(OPTIONS, Optional.of(AcmeOptions.parse(node, global)));
        global.set(Keyring.SETTING, Optional.of(new Keyring()));
    }

    private static void finish(Scope global) {
        AcmeOptions options = global.get(OPTIONS).orElse(null);
        if (options == null) return;
        List<String> names = namesToCertify(options.node(), global);
        if (names.isEmpty()) return;
        Keyring keyring = global.get(Keyring.SETTING).orElseThrow();
        global.services().shared(Acme.class, () -> new Acme(options, keyring, names, User.toBecome(global)));
        global.set(CoreSettings.FRONT_HANDLER, Acme::answerChallenge);
    }

    private static List<String> namesToCertify(Node where, Scope global) {
        List<String> withoutCertificate = global.hostNames().stream()
                .filter(name -> Keyring.isNeededBy(global.host(name)))
                .map(Authority::host)
                .distinct()
                .toList();
        if (withoutCertificate.isEmpty()) global.notice(where, "acme has nothing to do: no host needs a certificate");
        List<String> names = new ArrayList<>();
        for (String name : withoutCertificate) {
            if (CERTIFIABLE.matcher(name).matches()) names.add(name);
            else global.notice(where, "acme gets no certificate for \"" + name + "\", which is not a full domain name");
        }
        if (names.isEmpty() && !withoutCertificate.isEmpty()) {
            throw where.error("no certificate can be ordered for " + String.join(", ", withoutCertificate))
                    .withHint("name a host in full, such as \"example.com\"")
                    .in("acme");
        }
        return names;
    }

    private static void answerChallenge(Exchange exchange) {
        if (exchange.request().target().path().startsWith(Challenges.PREFIX)) {
            Renewers.of(exchange.loop().platform()).challenges().handle(exchange);
        } else {
            exchange.next();
        }
    }
}
