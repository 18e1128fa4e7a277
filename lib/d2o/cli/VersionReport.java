package d2o.cli;

import d2o.os.Installation;
import picocli.CommandLine.IVersionProvider;

/** What {@code -v} prints: the version, then one {@code name: value} line for each feature. */
final class VersionReport implements IVersionProvider {
    @Override
    public String[] getVersion() {
        return new String[] {
            "d2o version " + Installation.VERSION,
            "Java: " + Runtime.version(),
            // Scripts written for H2O look for this line before they use a Ruby handler.
            "mruby: YES"
        };
    }
}
