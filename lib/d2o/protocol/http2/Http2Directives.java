package d2o.protocol.http2;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.core.settings.Setting;
import io.netty.handler.codec.http2.Http2CodecUtil;
import java.time.Duration;

/** The {@code http2-*} directives that shape a connection. */
public final class Http2Directives {
    static final Setting<Duration> IDLE_TIMEOUT = Setting.withDefault(Duration.ofSeconds(10));
    static final Setting<Integer> MAX_STREAMS = Setting.withDefault(100);
    static final Setting<Integer> MAX_RUNNING_REQUESTS = Setting.withDefault(100);
    static final Setting<Integer> MAX_STREAMING_REQUESTS = Setting.withDefault(1);
    static final Setting<Integer> INPUT_WINDOW_SIZE = Setting.withDefault(1 << 20);
    static final Setting<Duration> DOS_DELAY = Setting.withDefault(Duration.ofMillis(100));

    public static final Feature FEATURE = Feature.of(
            "HTTP/2",
            Directive.named("http2-idle-timeout")
                    .at(Level.GLOBAL)
                    .doc("Seconds after which a connection without requests is closed, and for which a client may"
                            + " send nothing of a body that is awaited; 0 for no limit. Default: 10.")
                    .example("http2-idle-timeout: 60")
                    .sets(IDLE_TIMEOUT, Node::seconds),
            Directive.named("http2-max-streams")
                    .at(Level.GLOBAL)
                    .doc("How many requests a client may have open on one connection. Default: 100.")
                    .example("http2-max-streams: 256")
                    .sets(MAX_STREAMS, node -> node.intBetween(1, 65_535)),
            Directive.named("http2-max-concurrent-requests-per-connection")
                    .at(Level.GLOBAL)
                    .doc("How many of a connection's requests run at once; the others wait their turn."
                            + " Default: 100.")
                    .example("http2-max-concurrent-requests-per-connection: 16")
                    .sets(MAX_RUNNING_REQUESTS, node -> node.intAtLeast(1)),
            Directive.named("http2-max-concurrent-streaming-requests-per-connection")
                    .at(Level.GLOBAL)
                    .doc("How many of a connection's uploads get the window of `http2-input-window-size` at once."
                            + " The others go on with a window of 64 KiB. Default: 1.")
                    .example("http2-max-concurrent-streaming-requests-per-connection: 4")
                    .sets(MAX_STREAMING_REQUESTS, node -> node.intAtLeast(1)),
            Directive.named("http2-input-window-size")
                    .at(Level.GLOBAL)
                    .doc("How many bytes of an upload a client may send ahead of the handler that reads it. They are"
                            + " held in memory. Default: 1048576.")
                    .example("http2-input-window-size: 16777216")
                    .sets(INPUT_WINDOW_SIZE, node -> node.intAtLeast(Http2CodecUtil.DEFAULT_WINDOW_SIZE)),
            Directive.named("http2-dos-delay")
                    .at(Level.GLOBAL)
                    .doc("Milliseconds for which new requests are held back on a connection that has abandoned many."
                            + " Default: 100.")
                    .example("http2-dos-delay: 500")
                    .sets(DOS_DELAY, Node::milliseconds),
            DebugState.DIRECTIVE,
            writeSizing("http2-latency-optimization-min-rtt", "50"),
            writeSizing("http2-latency-optimization-max-additional-delay", "0.1"),
            writeSizing("http2-latency-optimization-max-cwnd", "65535"));

    private Http2Directives() {}

    private static Directive writeSizing(String name, String example) {
        return Directive.named(name)
                .at(Level.GLOBAL)
                .example(name + ": " + example)
                .ignored("writes are not sized by the state of TCP");
    }
}
