package d2o.protocol.http3;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.core.settings.Setting;
import d2o.core.settings.Settings;
import io.netty.handler.codec.quic.QuicServerCodecBuilder;
import java.time.Duration;

/** The {@code http3-*} directives that shape a connection. */
public final class Http3Directives {
    public static final Setting<Boolean> SEGMENTATION = Setting.withDefault(true);
    static final Setting<Duration> IDLE_TIMEOUT = Setting.withDefault(Duration.ofSeconds(30));
    static final Setting<Integer> MAX_STREAMS = Setting.withDefault(100);

    private static final Setting<Integer> MAX_STREAMING_REQUESTS = Setting.withDefault(4);
    private static final Setting<Integer> INPUT_WINDOW_SIZE = Setting.withDefault(1 << 20);
    private static final int MIN_WINDOW_SIZE = 65_535;

    /** The protocol needs three, and clients open more to keep servers tolerant (RFC 9114, 6.2.3). */
    private static final int MAX_ONE_WAY_STREAMS = 8;

    private static final String ACKS = "the QUIC library times its acknowledgements itself";

    public static final Feature FEATURE = Feature.of(
            "HTTP/3",
            Directive.named("http3-idle-timeout")
                    .at(Level.GLOBAL)
                    .doc("Seconds after which a connection without requests, or with a client that has vanished, is"
                            + " closed, and for which a client may send nothing of a request that is awaited; 0 for"
                            + " no limit. Default: 30.")
                    .example("http3-idle-timeout: 60")
                    .sets(IDLE_TIMEOUT, Node::seconds),
            Directive.named("http3-max-streams")
                    .at(Level.GLOBAL)
                    .doc("How many requests a client may have open on one connection. Default: 100.")
                    .example("http3-max-streams: 256")
                    .sets(MAX_STREAMS, node -> node.intBetween(1, 65_535)),
            Directive.named("http3-input-window-size")
                    .at(Level.GLOBAL)
                    .doc("How many bytes of an upload a client may at first send ahead of the handler that reads it."
                            + " They are held in memory. Default: 1048576.")
                    .example("http3-input-window-size: 16777216")
                    .sets(INPUT_WINDOW_SIZE, node -> node.intAtLeast(MIN_WINDOW_SIZE)),
            Directive.named("http3-max-concurrent-streaming-requests-per-connection")
                    .at(Level.GLOBAL)
                    .doc("How many of a connection's uploads may fill their window unread before its other requests"
                            + " have to wait. Default: 4.")
                    .example("http3-max-concurrent-streaming-requests-per-connection: 16")
                    .sets(MAX_STREAMING_REQUESTS, node -> node.intBetween(1, 65_535)),
            Directive.named("http3-gso")
                    .at(Level.GLOBAL)
                    .doc("Whether to hand runs of packets to Linux in one piece (UDP segmentation offload). Where the"
                            + " system refuses that, packets are sent singly. Default: `ON`.")
                    .example("http3-gso: OFF")
                    .sets(SEGMENTATION, Node::flag),
            ignored("http3-allow-delayed-ack", "ON", ACKS),
            ignored("http3-ack-frequency", "0", ACKS),
            ignored("num-quic-threads", "1", "every event loop serves QUIC"),
            ignored("quic-nodes", "{}", "packets are not forwarded between machines"));

    private Http3Directives() {}

    /** The limits that QUIC itself announces and enforces. */
    public static QuicServerCodecBuilder codec(Settings global) {
        long window = global.get(INPUT_WINDOW_SIZE);
        return new QuicServerCodecBuilder()
                .maxIdleTimeout(global.get(IDLE_TIMEOUT).toMillis(), MILLISECONDS)
                .initialMaxStreamsBidirectional(global.get(MAX_STREAMS))
                .initialMaxStreamDataBidirectionalRemote(window)
                .initialMaxStreamsUnidirectional(MAX_ONE_WAY_STREAMS)
                .initialMaxStreamDataUnidirectional(MIN_WINDOW_SIZE)
                .initialMaxData(window * (global.get(MAX_STREAMING_REQUESTS) + 1));
    }

    private static Directive ignored(String name, String example, String reason) {
        return Directive.named(name)
                .at(Level.GLOBAL)
                .example(name + ": " + example)
                .ignored(reason);
    }
}
