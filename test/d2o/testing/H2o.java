package d2o.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.zip.GZIPInputStream;

/** Debian's H2O, and the means to compare its replies with ours. */
public final class H2o implements AutoCloseable {
    /** These belong to one connection or one moment. */
    private static final Set<String> INCIDENTAL = Set.of("date", "connection", "keep-alive", "transfer-encoding");

    private final Programs.Running program;

    private H2o(Programs.Running program) {
        this.program = program;
    }

    /** Returns when it is ready, or has refused its config. */
    public static H2o start(Path config) {
        var program = Programs.start("h2o", "-c", config.toString());
        Await.until("H2O to start", () -> !program.isAlive() || program.output().contains("is ready"));
        return new H2o(program);
    }

    /** Its first objection to a config that is too incomplete to run. Under {@code -t} it would check less. */
    public static String objection(Path config) {
        return Programs.run("h2o", "-c", config.toString()).stderr();
    }

    /** Why it has refused its config; empty if it runs. */
    public String objection() {
        return program.isAlive() ? "" : program.awaitResult().stderr();
    }

    /** The status, the body and each header, by name. */
    public static Map<String, String> parts(Reply reply) {
        Map<String, String> parts = new TreeMap<>();
        reply.head().stream()
                .skip(1)
                .map(line -> line.split(":", 2)[0].toLowerCase())
                .forEach(name -> parts.put(name, String.join("\n", reply.headers(name))));
        parts.keySet().removeAll(INCIDENTAL);
        parts.put("status", "" + reply.status());
        parts.put("body", new String(inflated(reply.bytes()), ISO_8859_1));
        return parts;
    }

    public static Set<String> differingParts(Map<String, String> theirs, Map<String, String> ours) {
        Set<String> found = new TreeSet<>(theirs.keySet());
        found.addAll(ours.keySet());
        found.removeIf(part -> theirs.getOrDefault(part, "").equals(ours.getOrDefault(part, "")));
        return found;
    }

    public static void assertThatTheManualLists(String topic) {
        assertThat(Launcher.HOME.resolve("docs/compatibility.md")).content().contains("\n| " + topic + " |");
    }

    @Override
    public void close() {
        program.close();
    }

    /** Two compressors need not give the same bytes. */
    private static byte[] inflated(byte[] body) {
        if (body.length < 2 || body[0] != 0x1f || body[1] != (byte) 0x8b) return body;
        return Unchecked.get(() -> new GZIPInputStream(new ByteArrayInputStream(body)).readAllBytes());
    }
}
