package d2o.tls.acme;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Position;
import d2o.config.User;
import d2o.tls.Identity;
import java.io.IOException;
import java.io.StringWriter;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.cert.CertificateEncodingException;
import java.security.cert.X509Certificate;
import java.util.Optional;
import java.util.stream.Stream;
import org.jose4j.jwk.JsonWebKey.OutputControlLevel;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.lang.JoseException;
import org.shredzone.acme4j.toolbox.AcmeUtils;
import org.shredzone.acme4j.toolbox.AcmeUtils.PemLabel;

/** The account and the certificates from one directory, on disk. docs/certificates.md describes the layout. */
final class AcmeStorage {
    private static final String VERSION = "1";

    private final Position position;
    private final Path folder;
    private final Path versionFile;
    private final Path own;
    private final Path accountFile;
    private final Path certificates;

    AcmeStorage(Position position, Path folder, URI directory) {
        this.position = position;
        this.folder = folder;
        this.versionFile = folder.resolve("version");
        this.own = folder.resolve((directory.getRawAuthority() + directory.getRawPath()).replaceAll("[^\\w.-]", "_"));
        this.accountFile = own.resolve("account.json");
        this.certificates = own.resolve("certificates");
    }

    Path folder() {
        return folder;
    }

    /** @param user whom the server is about to become */
    void check(Optional<User> user) {
        if (Files.notExists(folder)) return;
        try {
            if (!Files.isDirectory(folder)) throw error(folder + " is not a folder that can be entered");
            if (Files.exists(versionFile) && !hasOurVersion()) {
                throw error(folder + " has a layout that this release does not know")
                        .withHint("it reads version " + VERSION + " only");
            }
            if (user.isPresent()
                    && !isUnused()
                    && !Files.getAttribute(folder, "unix:uid").equals(user.get().uid())) {
                throw error(folder + " does not belong to the user \""
                                + user.get().name() + '"')
                        .withHint("if it is d2o's own, hand it over with chown -R");
            }
        } catch (IOException e) {
            throw error("cannot read " + folder + ": " + ConfigError.reason(e));
        }
    }

    /** Makes the folder if need be. Nothing that has content is ever given away. */
    void prepare(Optional<User> user) {
        check(user);
        try {
            PrivateFiles.createFolder(folder);
            if (user.isEmpty() || !isUnused()) return;
            Files.setAttribute(folder, "unix:uid", user.get().uid(), NOFOLLOW_LINKS);
            Files.setAttribute(folder, "unix:gid", user.get().gid(), NOFOLLOW_LINKS);
        } catch (IOException e) {
            throw error("cannot create " + folder + ": " + ConfigError.reason(e))
                    .withHint("set \"storage\" to a folder that d2o may write");
        }
    }

    /** A damaged key is reported, never replaced: an authority may tie more than certificates to an account. */
    Optional<KeyPair> accountKeys() throws AcmeFailure {
        if (Files.notExists(accountFile)) return Optional.empty();
        try {
            PublicJsonWebKey key = PublicJsonWebKey.Factory.newPublicJwk(Files.readString(accountFile, ISO_8859_1));
            if (key.getPrivateKey() == null) throw new JoseException("no private key");
            return Optional.of(new KeyPair(key.getPublicKey(), key.getPrivateKey()));
        } catch (IOException e) {
            throw new AcmeFailure("cannot read " + accountFile + ": " + ConfigError.reason(e));
        } catch (JoseException | ClassCastException _) {
            throw new AcmeFailure(accountFile + " is damaged: restore it, or remove it to get a new account");
        }
    }

    void saveAccountKeys(KeyPair keys) throws AcmeFailure {
        try {
            PublicJsonWebKey key = PublicJsonWebKey.Factory.newPublicJwk(keys.getPublic());
            key.setPrivateKey(keys.getPrivate());
            write(accountFile, key.toJson(OutputControlLevel.INCLUDE_PRIVATE) + "\n");
        } catch (JoseException e) {
            throw new AcmeFailure("cannot encode the account's key: " + e.getMessage());
        }
    }

    Optional<Identity> identity(String name) throws AcmeFailure {
        Path file = fileOf(name);
        if (Files.notExists(file)) return Optional.empty();
        try {
            return Optional.of(Identity.read(new Node.Scalar(position, file.toString(), position.line())));
        } catch (ConfigError e) {
            throw new AcmeFailure(e.summary());
        }
    }

    /** The key and the chain share a file, so that one rename replaces both. */
    void save(String name, Identity identity) throws AcmeFailure {
        StringWriter pem = new StringWriter();
        try {
            AcmeUtils.writeToPem(identity.key().getEncoded(), PemLabel.PRIVATE_KEY, pem);
            for (X509Certificate each : identity.chain()) {
                AcmeUtils.writeToPem(each.getEncoded(), PemLabel.CERTIFICATE, pem);
            }
        } catch (IOException | CertificateEncodingException e) {
            throw new AcmeFailure("cannot encode the certificate: " + e.getMessage());
        }
        write(fileOf(name), pem.toString());
    }

    private Path fileOf(String name) {
        return certificates.resolve(name + ".pem");
    }

    private void write(Path file, String text) throws AcmeFailure {
        try {
            PrivateFiles.createFolder(folder);
            if (Files.notExists(versionFile)) PrivateFiles.replace(versionFile, VERSION + "\n");
            PrivateFiles.createFolder(own);
            PrivateFiles.createFolder(certificates);
            PrivateFiles.replace(file, text);
        } catch (IOException e) {
            throw new AcmeFailure("cannot write " + file + ": " + ConfigError.reason(e));
        }
    }

    private boolean hasOurVersion() throws IOException {
        return Files.isRegularFile(versionFile, NOFOLLOW_LINKS)
                && Files.size(versionFile) < 16
                && Files.readString(versionFile, ISO_8859_1).strip().equals(VERSION);
    }

    private boolean isUnused() throws IOException {
        if (!Files.isDirectory(folder, NOFOLLOW_LINKS)) return false;
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.findAny().isEmpty();
        }
    }

    private ConfigError error(String reason) {
        return new ConfigError(position, reason).in("acme");
    }
}
