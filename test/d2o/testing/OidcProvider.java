package d2o.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import org.apache.commons.codec.digest.DigestUtils;

/** npm's {@code oidc-provider}. The locked versions are installed once, in the user's cache folder. */
public final class OidcProvider implements AutoCloseable {
    private static final Path SOURCE = Launcher.HOME.resolve("test/resources/oidc-provider");

    private final int port = Programs.freePort();
    private final Scratch folder = Scratch.create();
    private final Programs.Running node;

    /** @param client the origin of the site that logs in through it */
    public OidcProvider(String client) throws IOException {
        Files.createSymbolicLink(folder.resolve("node_modules"), installed().resolve("node_modules"));
        Path script = Files.copy(SOURCE.resolve("provider.js"), folder.resolve("provider.mjs"));
        node = Programs.start("node", script.toString(), "" + port, client);
        node.awaitOutput("listening");
    }

    public String issuer() {
        return "http://127.0.0.1:" + port;
    }

    public String output() {
        return node.output();
    }

    @Override
    public void close() {
        node.close();
        folder.close();
    }

    private static Path installed() throws IOException {
        String version = DigestUtils.sha256Hex(Files.readAllBytes(SOURCE.resolve("package-lock.json")));
        String caches = System.getenv().getOrDefault("XDG_CACHE_HOME", System.getProperty("user.home") + "/.cache");
        Path home = Path.of(caches, "d2o-tests", "oidc-provider-" + version.substring(0, 12));
        if (Files.isDirectory(home)) return home;
        // Under another name until it is whole.
        Path partial = Files.createTempDirectory(Files.createDirectories(home.getParent()), "partial");
        for (String name : List.of("package.json", "package-lock.json")) {
            Files.copy(SOURCE.resolve(name), partial.resolve(name));
        }
        var install = new ProcessBuilder("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund");
        try (var npm = Programs.start(install.directory(partial.toFile()))) {
            npm.awaitResult(Duration.ofMinutes(3)).orFail();
        }
        return Files.move(partial, home, StandardCopyOption.ATOMIC_MOVE);
    }
}
