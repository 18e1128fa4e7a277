package d2o.config;

import static d2o.config.Level.GLOBAL;
import static d2o.config.Level.HOST;
import static d2o.config.Level.PATH;

/** H2O's directives that do nothing here. None passes in silence: each gives a notice, or an error if it is needed. */
public final class UnsupportedDirectives {
    private static final String POOLS = "the server sizes its helper pools itself";
    private static final String CRASHES = "the JVM writes its own crash reports";
    private static final String OFFLOAD = "TLS is not offloaded";
    private static final String KERNEL_IO = "Netty tunes its use of the kernel itself";
    private static final String TRACING = "there are no native tracing points; use Java Flight Recorder";
    private static final String HTTP3 = "backends are not spoken to in HTTP/3";
    private static final String CONNECT_UDP = "CONNECT-UDP is not supported";

    public static final Feature FEATURE = Feature.of(
            "Without effect",
            global("tcp-fastopen").ignored("TCP Fast Open is not used"),
            global("num-name-resolution-threads").ignored(POOLS),
            global("num-ocsp-updaters").ignored("OCSP responses are not stapled"),
            global("crash-handler").ignored(CRASHES),
            global("crash-handler.wait-pipe-close").ignored(CRASHES),
            global("capabilities").ignored("a JVM cannot keep Linux capabilities when it changes its user"),
            global("ssl-offload").ignored(OFFLOAD),
            global("neverbleed-offload").ignored(OFFLOAD),
            global("io_uring-batch-size").ignored(KERNEL_IO),
            global("max-spare-pipes").ignored(KERNEL_IO),
            global("proxy.zerocopy").ignored(KERNEL_IO),
            Directive.named("h2olog").at(HOST).ignored(TRACING),
            Directive.named("self-trace").at(PATH).ignored(TRACING),
            Directive.named("proxy.http3.ecn").ignored(HTTP3),
            Directive.named("proxy.connect.masque-draft-03").ignored(CONNECT_UDP),
            Directive.named("proxy.connect-udp").at(PATH).refused(CONNECT_UDP),
            Directive.named("mruby.handler_path").at(PATH).refused("H2O has withdrawn it; write mruby.handler-file"));

    private UnsupportedDirectives() {}

    private static Directive.Builder global(String name) {
        return Directive.named(name).at(GLOBAL);
    }
}
