package d2o.log;

import d2o.config.Attributes;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.CoreSettings;
import d2o.core.Exchange;
import d2o.core.ExchangeObserver;
import d2o.core.service.Service;
import java.util.HashMap;
import java.util.Map;

/** Writes one line for each request. */
public final class AccessLog implements ExchangeObserver {
    public static final Feature FEATURE = Feature.of(
            "Access logs",
            Directive.named("access-log")
                    .doc("Logs each request to a file, a Unix socket or `| command`. Give that alone, or a mapping of"
                            + " `path`, `format` and `escape` (`apache` or `json`); see [Logs](logs.md). It adds to the"
                            + " logs of outer levels. Default: none.")
                    .example("access-log: {path: /dev/stdout, format: \"%h %r %s %{duration}x\"}")
                    .does(Directive.Phase.SETTINGS, AccessLog::configure));

    /** Logs with the same target share one writer, which keeps their lines whole and in order. */
    private static final class OpenFiles implements Service {
        private final Map<String, LogFile> byTarget = new HashMap<>();
    }

    private final LogFormat format;
    private final LogFile file;

    private AccessLog(LogFormat format, LogFile file) {
        this.format = format;
        this.file = file;
    }

    @Override
    public void ended(Exchange exchange) {
        file.write(format, exchange);
    }

    private static void configure(Node node, Scope scope) {
        if (node.isSequence()) throw node.expected("a path or a mapping");
        Node path = node;
        LogFormat format = new LogFormat(LogFormat.DEFAULT, LogEscaping.APACHE);
        if (node.isMapping()) {
            Attributes keys = node.attributes("path", "format", "escape");
            LogEscaping escaping = keys.get("escape")
                    .map(name -> name.choice(LogEscaping.class))
                    .orElse(LogEscaping.APACHE);
            path = keys.require("path");
            format = keys.get("format")
                    .map(text -> format(text, escaping))
                    .orElseGet(() -> new LogFormat(LogFormat.DEFAULT, escaping));
        }
        scope.append(CoreSettings.OBSERVERS, new AccessLog(format, file(new LogTarget(path, "access-log"), scope)));
    }

    private static LogFormat format(Node node, LogEscaping escaping) {
        try {
            return new LogFormat(node.text(), escaping);
        } catch (IllegalArgumentException e) {
            throw node.error(String.valueOf(e.getMessage()));
        }
    }

    private static LogFile file(LogTarget target, Scope scope) {
        if (!target.isStandardStream()) scope.declare(target.privilegedAction());
        OpenFiles files = scope.services().shared(OpenFiles.class, OpenFiles::new);
        return files.byTarget.computeIfAbsent(
                target.toString(), _ -> scope.services().add(new LogFile(target)));
    }
}
