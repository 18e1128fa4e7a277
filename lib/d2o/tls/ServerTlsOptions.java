package d2o.tls;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Host;
import d2o.core.settings.Setting;
import d2o.os.PrivilegedAction;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The value of a listener's {@code ssl} attribute. The files that it names are not read yet. */
public final class ServerTlsOptions {
    /** A host's list starts with those of the global level. */
    static final Setting<List<ServerTlsOptions>> DECLARED = Setting.withDefault(List.of());

    private static final String NO_NAME = "unnamed.invalid";
    private static final String[] ATTRIBUTES = {
        "certificate-file",
        "key-file",
        "identity",
        "client-ca-file",
        "minimum-version",
        "min-version",
        "maximum-version",
        "max-version",
        "cipher-suite",
        "cipher-preference",
        "cipher-suite-tls1.3",
        "key-exchange-tls1.3",
        "ocsp-update-interval",
        "ocsp-max-failures",
        "ocsp-update-cmd",
        "neverbleed",
        "dh-file",
        "max-tickets",
        "ech"
    };

    final Node node;
    final List<Identity.Source> identities;
    final @Nullable Node clientCaFile;
    final List<String> versions;
    final @Nullable Node cipherSuite;

    /** The rules of {@link #cipherSuite} between colons; empty if there is none. */
    final String cipherString;

    final boolean prefersOwnCiphers;
    final List<String> keyExchanges;
    final SessionResumption resumption;

    final boolean forQuic;

    private final @Nullable Keyring keyring;
    private final Map<String, ServerTlsOptions> byHostName = new HashMap<>();

    public ServerTlsOptions(Node node, Scope scope, boolean forQuic) {
        this.keyring = namesCertificate(node) ? null : keyring(node, scope);
        Attributes ssl = node.attributes(ATTRIBUTES);
        this.node = node;
        this.identities = keyring == null ? identities(ssl, scope) : List.of();
        this.clientCaFile =
                ssl.get("client-ca-file").map(file -> declared(file, scope)).orElse(null);
        this.versions = TlsVersions.range(ssl);
        this.cipherSuite = ssl.get("cipher-suite").map(Node::scalar).orElse(null);
        this.cipherString = cipherSuite == null ? "" : cipherString(cipherSuite);
        this.prefersOwnCiphers = ssl.get("cipher-preference")
                .map(side -> side.keyword("client", "server").equals("server"))
                .orElse(false);
        this.keyExchanges = ssl.get("key-exchange-tls1.3").map(Node::oneOrMany).orElse(List.of()).stream()
                .map(name -> name.keyword("x25519", "secp256r1", "secp384r1", "secp521r1", "X25519MLKEM768"))
                .toList();
        this.resumption = scope.get(SessionResumption.SETTING);
        this.forQuic = forQuic;
        if (forQuic && !versions.contains("TLSv1.3"))
            throw node.error("QUIC needs TLSv1.3, which maximum-version rules out");
        noteIgnored(ssl, scope);
        scope.append(DECLARED, this);
    }

    private ServerTlsOptions(ServerTlsOptions common, Identity.Source identity) {
        this.node = common.node;
        this.identities = List.of(identity);
        this.clientCaFile = common.clientCaFile;
        this.versions = common.versions;
        this.cipherSuite = common.cipherSuite;
        this.cipherString = common.cipherString;
        this.prefersOwnCiphers = common.prefersOwnCiphers;
        this.keyExchanges = common.keyExchanges;
        this.resumption = common.resumption;
        this.forQuic = common.forQuic;
        this.keyring = common.keyring;
    }

    /** What to make contexts from: these options, or if they name no certificate, a copy for each of these hosts. */
    public List<ServerTlsOptions> forHosts(List<Host> hosts) {
        if (keyring == null) return List.of(this);
        List<String> names = hosts.stream()
                .map(host -> host.name().host())
                .filter(keyring::has)
                .distinct()
                .toList();
        return (names.isEmpty() ? List.of(NO_NAME) : names)
                .stream()
                        .map(name ->
                                byHostName.computeIfAbsent(name, _ -> new ServerTlsOptions(this, keyring.source(name))))
                        .toList();
    }

    boolean usesKeyring() {
        return keyring != null;
    }

    /** Whether a client that came in under {@code other}, or else without TLS, has shown all that these demand. */
    public boolean isSatisfiedBy(@Nullable ServerTlsOptions other) {
        return clientCaFile == null
                || (other != null
                        && other.clientCaFile != null
                        && clientCaFile.path().equals(other.clientCaFile.path()));
    }

    /** Only OpenSSL has security levels. */
    private static String cipherString(Node node) {
        String rules = String.join(
                ":", node.text().replaceAll("@SECLEVEL=\\d|[:,]", " ").strip().split("\\s+", -1));
        if (rules.isEmpty()) throw node.expected("an OpenSSL cipher string");
        return rules;
    }

    private static Keyring keyring(Node node, Scope scope) {
        return scope.get(Keyring.SETTING)
                .orElseThrow(() -> node.error("\"ssl\" needs a certificate-file and a key-file")
                        .withHint("or add \"acme\" at the top level, which obtains them"));
    }

    private static boolean namesCertificate(Node node) {
        return node.isMapping()
                && node.entries().stream()
                        .anyMatch(entry -> entry.key().is("certificate-file")
                                || entry.key().is("key-file")
                                || entry.key().is("identity"));
    }

    private static List<Identity.Source> identities(Attributes ssl, Scope scope) {
        Node list = ssl.get("identity").orElse(null);
        if (list == null) return List.of(identity(ssl, scope));
        if (ssl.get("certificate-file").isPresent() || ssl.get("key-file").isPresent()) {
            throw list.error("give either \"identity\", or \"certificate-file\" and \"key-file\"");
        }
        if (list.items().isEmpty()) throw list.error("the list is empty");
        return list.items().stream()
                .map(item -> identity(item.attributes("certificate-file", "key-file"), scope))
                .toList();
    }

    private static Identity.Source identity(Attributes pair, Scope scope) {
        return new Identity.Files(
                declared(pair.require("certificate-file"), scope), declared(pair.require("key-file"), scope));
    }

    private static Node declared(Node file, Scope scope) {
        scope.declare(PrivilegedAction.toRead(file.scalar().path()));
        return file;
    }

    private static void noteIgnored(Attributes ssl, Scope scope) {
        ssl.get("ocsp-update-interval")
                .filter(interval -> interval.intAtLeast(0) > 0)
                .or(() -> ssl.get("ocsp-max-failures"))
                .or(() -> ssl.get("ocsp-update-cmd"))
                .ifPresent(where -> scope.notice(where, "OCSP stapling is not supported: its settings are ignored"));
        ignore(ssl, scope, "cipher-suite-tls1.3", "TLS 1.3 always offers AES-GCM and ChaCha20");
        ignore(ssl, scope, "neverbleed", "private keys stay in the server's process");
        ignore(ssl, scope, "dh-file", "keys are exchanged on elliptic curves");
        ignore(ssl, scope, "max-tickets", "the TLS library decides how many tickets to send");
        ignore(ssl, scope, "ech", "Encrypted Client Hello is not supported");
    }

    private static void ignore(Attributes ssl, Scope scope, String name, String reason) {
        ssl.get(name).ifPresent(where -> scope.notice(where, name + " is ignored: " + reason));
    }
}
