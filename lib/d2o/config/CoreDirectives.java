package d2o.config;

import static d2o.config.Level.GLOBAL;

import d2o.config.Directive.Phase;
import d2o.core.CoreSettings;
import d2o.core.CoreSettings.Informational;
import d2o.core.CoreSettings.ServerHeader;
import d2o.http.Headers;
import d2o.http.Octets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The directives for {@link CoreSettings}, which cannot stand beside them: the core knows nothing of configs. */
public final class CoreDirectives {
    public static final Feature FEATURE = Feature.of(
            "Requests",
            Directive.named("server-name")
                    .at(GLOBAL)
                    .doc("The `server` header and `SERVER_SOFTWARE`. Default: `d2o/VERSION`.")
                    .example("server-name: shop")
                    .sets(CoreSettings.SERVER_NAME, CoreDirectives::serverName),
            Directive.named("send-server-name")
                    .at(GLOBAL)
                    .doc("`OFF` sends no `server` header; `preserve` passes on a backend's. Default: `ON`.")
                    .example("send-server-name: preserve")
                    .sets(CoreSettings.SEND_SERVER_NAME, CoreDirectives::serverHeader),
            Directive.named("send-informational")
                    .at(GLOBAL)
                    .doc("Which clients get 1xx responses such as 103 Early Hints: `all`, `none` or `except-h1`."
                            + " Default: `except-h1`.")
                    .example("send-informational: all")
                    .sets(CoreSettings.SEND_INFORMATIONAL, node -> node.choice(Informational.class)),
            Directive.named("limit-request-body")
                    .at(GLOBAL)
                    .doc("The largest request body, in bytes. Default: 1073741824 (1 GiB).")
                    .example("limit-request-body: 10485760")
                    .sets(CoreSettings.LIMIT_REQUEST_BODY, Node::bytes),
            Directive.named("max-client-memory")
                    .at(GLOBAL)
                    .doc("How many bytes, at least 1048576, the requests and buffers of all clients may take together."
                            + " Past that, the connections that hold the most are dropped. Default: a quarter of the"
                            + " largest heap.")
                    .example("max-client-memory: 536870912")
                    .sets(CoreSettings.MAX_CLIENT_MEMORY, CoreDirectives::atLeastOneMebibyte),
            Directive.named("max-delegations")
                    .at(GLOBAL)
                    .doc("How often one request may be redirected inside the server; past that it gets 502."
                            + " Default: 5.")
                    .example("max-delegations: 10")
                    .sets(CoreSettings.MAX_DELEGATIONS, node -> node.intAtLeast(0)),
            Directive.named("max-reprocesses")
                    .at(GLOBAL)
                    .doc("How deep subrequests that start over at path matching, such as `H2O.reprocess`, may nest;"
                            + " past that they get 502. Each also counts as a delegation. Default: 5.")
                    .example("max-reprocesses: 2")
                    .sets(CoreSettings.MAX_REPROCESSES, node -> node.intAtLeast(0)),
            Directive.named("setenv")
                    .doc("Sets request variables for Ruby, FastCGI and `%{NAME}e` in logs. They add to those of outer"
                            + " levels. Default: none.")
                    .example("setenv: {RACK_ENV: production}")
                    .does(Phase.SETTINGS, CoreDirectives::setenv),
            Directive.named("unsetenv")
                    .doc("Removes a variable that an outer level has set, or a list of them. Default: none.")
                    .example("unsetenv: [RACK_ENV]")
                    .does(Phase.FIRST, CoreDirectives::unsetenv),
            Directive.named("temp-buffer-path")
                    .at(GLOBAL)
                    .doc("The folder for request bodies that are kept for a second reading. Default: the system's"
                            + " folder for temporary files.")
                    .example("temp-buffer-path: /var/tmp")
                    .sets(CoreSettings.TEMP_BUFFER_PATH, CoreDirectives::folder),
            Directive.named("temp-buffer-threshold")
                    .at(GLOBAL)
                    .doc("The size in bytes, at least 1048576, at which such a body moves from memory to a file; `OFF`"
                            + " for never. Default: 1048576.")
                    .example("temp-buffer-threshold: 33554432")
                    .sets(CoreSettings.TEMP_BUFFER_THRESHOLD, CoreDirectives::threshold),
            Directive.named("temp-buffer-limit")
                    .at(GLOBAL)
                    .doc("How many bytes, at least 1048576, the request bodies in `temp-buffer-path` may take together."
                            + " Past that, an upload gets 503, or 413 if it is too large by itself. Default: half of the"
                            + " space that is free there when the first is written.")
                    .example("temp-buffer-limit: 10737418240")
                    .sets(CoreSettings.TEMP_BUFFER_LIMIT, CoreDirectives::atLeastOneMebibyte),
            Directive.named("error-log.emit-request-errors")
                    .doc("`OFF` keeps the errors of requests out of the error log; `%{error}x` in an access log still"
                            + " shows them. Default: `ON`.")
                    .example("error-log.emit-request-errors: OFF")
                    .sets(CoreSettings.EMIT_REQUEST_ERRORS, Node::flag));

    private CoreDirectives() {}

    private static long atLeastOneMebibyte(Node node) {
        if (node.bytes() < 1 << 20) throw node.expected("at least 1048576 bytes");
        return node.bytes();
    }

    private static String serverName(Node node) {
        String name = Octets.of(node.text());
        if (!Headers.isValidValue(name)) throw node.error("a header cannot hold line breaks or control characters");
        return name;
    }

    private static ServerHeader serverHeader(Node node) {
        if (node.isFlag()) return node.flag() ? ServerHeader.ON : ServerHeader.OFF;
        node.keyword("ON", "OFF", "preserve");
        return ServerHeader.PRESERVE;
    }

    private static Path folder(Node node) {
        if (!Files.isDirectory(node.path())) throw node.error(node.text() + " is not a folder");
        return node.path();
    }

    private static long threshold(Node node) {
        return node.isFlag() && !node.flag() ? Long.MAX_VALUE : node.longBetween(1 << 20, Long.MAX_VALUE);
    }

    private static void setenv(Node node, Scope scope) {
        editVariables(scope, variables -> {
            for (Node.Entry entry : node.entries()) {
                if (!entry.overridden()) variables.put(octets(entry.key()), octets(entry.value()));
            }
        });
    }

    private static void unsetenv(Node node, Scope scope) {
        editVariables(scope, variables -> node.oneOrMany().forEach(name -> variables.remove(octets(name))));
    }

    private static void editVariables(Scope scope, Consumer<Map<String, String>> edit) {
        Map<String, String> variables = new LinkedHashMap<>(scope.get(CoreSettings.VARIABLES));
        edit.accept(variables);
        scope.set(CoreSettings.VARIABLES, Collections.unmodifiableMap(variables));
    }

    private static String octets(Node node) {
        return Octets.of(node.text());
    }
}
