package d2o.tls;

import static d2o.config.Level.GLOBAL;

import d2o.config.Directive;
import d2o.config.Directive.Phase;
import d2o.config.Feature;
import d2o.config.Node;

/** The TLS directives that stand outside {@code listen}. */
public final class TlsDirectives {
    public static final Feature FEATURE = Feature.of(
            "TLS",
            Directive.named("ssl-session-resumption")
                    .at(GLOBAL)
                    .doc("How clients may resume TLS sessions. `mode` is `off`, `cache`, `ticket` or `all`"
                            + " (the default); TLS 1.3 resumes by ticket only. `lifetime` is in seconds (default:"
                            + " 3600), and does not bind TLS 1.3 tickets, which last two days. Sessions stay in this"
                            + " process: settings for other stores get a notice.")
                    .example("ssl-session-resumption: {mode: ticket, lifetime: 600}")
                    .does(
                            Phase.SETTINGS,
                            (node, scope) ->
                                    scope.set(SessionResumption.SETTING, SessionResumption.parse(node, scope))),
            Directive.named("certificate-check-interval")
                    .at(GLOBAL)
                    .doc("Seconds between looks at the certificate files. One that has been renewed is swapped in,"
                            + " with its key. With 0, only a reload does that. Default: 60.")
                    .example("certificate-check-interval: 3600")
                    .sets(CertificateWatcher.INTERVAL, Node::seconds));

    private TlsDirectives() {}
}
