package d2o.protocol.http1;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.core.settings.Setting;
import java.time.Duration;

/** The {@code http1-*} directives. */
public final class Http1Directives {
    static final Setting<Duration> REQUEST_TIMEOUT = Setting.withDefault(Duration.ofSeconds(10));
    static final Setting<Duration> REQUEST_IO_TIMEOUT = Setting.withDefault(Duration.ofSeconds(5));
    static final Setting<Boolean> UPGRADE_TO_HTTP2 = Setting.withDefault(true);

    public static final Feature FEATURE = Feature.of(
            "HTTP/1",
            Directive.named("http1-request-timeout")
                    .at(Level.GLOBAL)
                    .doc("Seconds for which a connection may be idle, and in which a request's head must arrive once"
                            + " it has begun; 0 for no limit. Default: 10.")
                    .example("http1-request-timeout: 30")
                    .sets(REQUEST_TIMEOUT, Node::seconds),
            Directive.named("http1-request-io-timeout")
                    .at(Level.GLOBAL)
                    .doc("Seconds for which a client may send nothing while its request's body is awaited; then it"
                            + " gets 408. 0 for no limit. Default: 5.")
                    .example("http1-request-io-timeout: 20")
                    .sets(REQUEST_IO_TIMEOUT, Node::seconds),
            Directive.named("http1-upgrade-to-http2")
                    .at(Level.GLOBAL)
                    .doc("Allows HTTP/2 without TLS, by `Upgrade: h2c` or by prior knowledge. Default: ON.")
                    .example("http1-upgrade-to-http2: OFF")
                    .sets(UPGRADE_TO_HTTP2, Node::flag));

    private Http1Directives() {}
}
