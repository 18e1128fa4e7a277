package d2o.tls;

import d2o.config.Scope;
import d2o.core.settings.Setting;
import d2o.os.Privileges;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The identities for listeners whose {@code ssl} names no certificate: one for each host name. */
public final class Keyring {
    /** Empty unless something is going to fill it. */
    public static final Setting<Optional<Keyring>> SETTING = Setting.withDefault(Optional.empty());

    private final Map<String, Identity> identities = new ConcurrentHashMap<>();

    /** Whether a host's {@code ssl} attributes need one; if it has none of its own, those of the global level. */
    public static boolean isNeededBy(Scope host) {
        List<ServerTlsOptions> all = host.get(ServerTlsOptions.DECLARED);
        int inherited = host.global().get(ServerTlsOptions.DECLARED).size();
        List<ServerTlsOptions> deciding = all.size() > inherited ? all.subList(inherited, all.size()) : all;
        return deciding.stream().anyMatch(ServerTlsOptions::usesKeyring);
    }

    /** Gives a name a self-signed identity for the time being. Call it while the config is compiled. */
    public void expect(String name) {
        identities.computeIfAbsent(name, Pkix::selfSigned);
    }

    /** Handshakes use it after the next check of {@link CertificateWatcher}. */
    public void put(String name, Identity identity) {
        identities.put(name, identity);
    }

    boolean has(String name) {
        return identities.containsKey(name);
    }

    Identity.Source source(String name) {
        return new Identity.Source() {
            @Override
            public List<X509Certificate> chain(Privileges privileges) {
                return load(privileges).chain();
            }

            @Override
            public Identity load(Privileges privileges) {
                return identities.computeIfAbsent(name, Pkix::selfSigned);
            }
        };
    }
}
