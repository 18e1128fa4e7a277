package d2o.cli.root;

import d2o.config.ConfigError;
import d2o.config.Scope;
import d2o.config.yaml.ConfigFile;
import d2o.os.PrivilegedAction;
import d2o.os.Privileges;
import d2o.server.Features;
import d2o.server.Server;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the server may ask for: whatever its config named at the start, or has named since. The helper reads the
 * config for itself, and only as far as the server's user cannot have written it.
 */
final class AllowedActions {
    private static final String NOT_NAMED = "it takes root, and the config does not ask for it";

    private final Set<PrivilegedAction> granted;
    private final @Nullable Path config;
    private final PathGuard guard;

    /** @param config null if it is a program, which root does not run again */
    AllowedActions(Collection<PrivilegedAction> atStart, @Nullable Path config, PathGuard guard) {
        this.granted = new HashSet<>(atStart);
        this.config = config;
        this.guard = guard;
    }

    void require(PrivilegedAction action) throws IOException {
        if (granted.contains(action)) return;
        ConfigScan scan = new ConfigScan();
        if (config != null) scan.grantAllIn(config);
        if (!granted.contains(action)) throw scan.refusal;
    }

    private final class ConfigScan implements Privileges {
        IOException refusal = new IOException(NOT_NAMED);

        void grantAllIn(Path file) {
            Scope global = new Scope(Features.ALL);
            try {
                ConfigFile.load(file, global, this);
                granted.addAll(Server.sockets(global));
            } catch (ConfigError _) {
                // The error may quote a file of root's. With what is granted so far, the server finds it by itself.
            }
            granted.addAll(global.privilegedActions());
        }

        @Override
        public InputStream read(Path file) throws IOException {
            try {
                return Files.newInputStream(guard.trustedFile(file));
            } catch (IOException e) {
                refusal = e;
                throw e;
            }
        }
    }
}
