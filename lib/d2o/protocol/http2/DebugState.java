package d2o.protocol.http2;

import d2o.config.Directive;
import d2o.config.Level;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Response;
import d2o.protocol.http2.framing.ClientSettings;
import d2o.protocol.http2.framing.FramedConnection;
import d2o.protocol.http2.framing.Stream;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http2.Http2CodecUtil;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Shows a client the state of its own connection, as JSON (draft-benfield-http2-debug-state-01). */
record DebugState(boolean withHpack) implements Handler {
    private static final String PATH = "/.well-known/h2/state";

    static final Directive DIRECTIVE = Directive.named("http2-debug-state")
            .at(Level.HOST)
            .doc("Shows a client the settings, windows and streams of its own connection, as JSON at `" + PATH
                    + "`. Give `minimum`, or `hpack` to add the sizes of the header tables. Default: not shown.")
            .example("http2-debug-state: minimum")
            .does(
                    Directive.Phase.CONTENT,
                    (node, host) -> host.path(PATH)
                            .addHandler(new DebugState(
                                    node.keyword("minimum", "hpack").equals("hpack"))));

    @Override
    public void handle(Exchange exchange) {
        if (!(exchange.transport() instanceof Http2Transport transport)) {
            exchange.next();
            return;
        }
        Http2Session session = transport.session();
        FramedConnection frames = session.frames();
        int flowIn = frames.receiveWindow();
        int flowOut = frames.sender().window();

        Map<String, Object> state = new LinkedHashMap<>();
        state.put("version", "\"draft-01\"");
        state.put("settings", ownSettings(frames));
        state.put("peerSettings", peerSettings(frames.clientSettings()));
        state.put("connFlowIn", flowIn);
        state.put("connFlowOut", flowOut);
        state.put("streams", streams(session));
        if (withHpack) state.put("hpack", hpack(frames));
        state.put("sentGoAway", frames.hasSentGoAway());
        Headers headers = new Headers()
                .add(HttpHeaderNames.CONTENT_TYPE, "application/json; charset=utf-8")
                .add(HttpHeaderNames.CACHE_CONTROL, "no-cache, no-store")
                .add("conn-flow-in", Integer.toString(flowIn))
                .add("conn-flow-out", Integer.toString(flowOut));
        exchange.respond(new Response(200, headers, Body.of(object(state) + "\n")));
    }

    private static String ownSettings(FramedConnection frames) {
        return settings(
                Http2CodecUtil.DEFAULT_HEADER_TABLE_SIZE,
                false,
                frames.maxStreams(),
                Http2CodecUtil.DEFAULT_WINDOW_SIZE,
                Http2CodecUtil.DEFAULT_MAX_FRAME_SIZE);
    }

    private static String peerSettings(ClientSettings client) {
        return settings(
                client.headerTableSize(),
                client.allowsPush(),
                client.maxStreams(),
                client.initialWindowSize(),
                client.maxFrameSize());
    }

    private static String settings(long tableSize, boolean push, long maxStreams, int windowSize, int frameSize) {
        return object(new TreeMap<>(Map.of(
                "SETTINGS_HEADER_TABLE_SIZE", tableSize,
                "SETTINGS_ENABLE_PUSH", push ? 1 : 0,
                "SETTINGS_MAX_CONCURRENT_STREAMS", maxStreams,
                "SETTINGS_INITIAL_WINDOW_SIZE", windowSize,
                "SETTINGS_MAX_FRAME_SIZE", frameSize)));
    }

    private static String streams(Http2Session session) {
        Map<String, Object> streams = new LinkedHashMap<>();
        for (Http2Transport transport : session.activeTransports()) {
            Stream stream = transport.stream();
            Map<String, Object> state = new LinkedHashMap<>();
            state.put("state", '"' + stream.state() + '"');
            state.put("flowIn", stream.receiveWindow());
            state.put("flowOut", stream.sendWindow());
            state.put("dataIn", transport.bytesReceived());
            state.put("dataOut", transport.exchange().outcome().bytesSent());
            state.put("created", transport.exchange().began().getEpochSecond());
            streams.put(Integer.toString(stream.id()), object(state));
        }
        return object(streams);
    }

    /** Not the tables' entries: behind a proxy they hold other clients' cookies. */
    private static String hpack(FramedConnection frames) {
        return object(new TreeMap<>(Map.of(
                "inboundTableSize",
                Http2CodecUtil.DEFAULT_HEADER_TABLE_SIZE,
                "outboundTableSize",
                frames.outboundTableSize())));
    }

    /** The values are JSON already, and none holds a client's text. */
    private static String object(Map<String, ?> members) {
        return members.entrySet().stream()
                .map(member -> '"' + member.getKey() + "\": " + member.getValue())
                .collect(Collectors.joining(", ", "{", "}"));
    }
}
