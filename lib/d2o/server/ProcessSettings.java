package d2o.server;

import static d2o.config.Level.GLOBAL;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.config.User;
import d2o.core.settings.Setting;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The directives for the process as a whole. The command line acts on them; an embedded {@link Server} never does. */
public final class ProcessSettings {
    public static final Setting<Optional<Node>> PID_FILE = Setting.withDefault(Optional.empty());
    public static final Setting<Optional<Node>> ERROR_LOG = Setting.withDefault(Optional.empty());

    static final Feature FEATURE = Feature.of(
            "The process",
            Directive.named("user")
                    .at(GLOBAL)
                    .doc("The account to switch to once sockets and logs are open, and before any script"
                            + " is loaded. Default: `nobody` when started as root; `user: root` stays"
                            + " root.")
                    .example("user: www-data")
                    .sets(User.SETTING, ProcessSettings::text),
            Directive.named("pid-file")
                    .at(GLOBAL)
                    .doc("A file that holds the process id while the server runs. Default: none.")
                    .example("pid-file: /run/d2o.pid")
                    .sets(PID_FILE, ProcessSettings::text),
            Directive.named("error-log")
                    .at(GLOBAL)
                    .doc("A file to append to, or `| command`. It also gets what scripts and their child"
                            + " processes print. Default: standard error.")
                    .example("error-log: /var/log/d2o/error.log")
                    .sets(ERROR_LOG, ProcessSettings::text));

    /** Each with the name of its directive. */
    public static final List<Map.Entry<String, Setting<Optional<Node>>>> ALL = List.of(
            Map.entry("user", User.SETTING), Map.entry("pid-file", PID_FILE), Map.entry("error-log", ERROR_LOG));

    private ProcessSettings() {}

    /** For a server whose process is not its own. */
    public static void noteIgnored(Scope global) {
        global.set(User.STAYS, true);
        for (var directive : ALL) {
            String notice = directive.getKey() + " is ignored: an embedded server leaves its process alone";
            global.get(directive.getValue()).ifPresent(where -> global.notice(where, notice));
        }
    }

    private static Optional<Node> text(Node node) {
        if (node.text().isEmpty()) throw node.expected("a name");
        return Optional.of(node);
    }
}
