package bench;

import d2o.testing.Certificates;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** A server under measurement. */
public final class ServerUnderTest implements AutoCloseable {
    /** Five until the JVM frees it, and five more until the launcher's TrimNativeHeapInterval comes round. */
    private static final int SECONDS_TO_TRIM = 10;

    private final String name;
    private final boolean secure;
    private final int port = Programs.freePort();
    private final Scratch folder = Scratch.create();
    private final Programs.Running program;
    private int generation = 1;

    /** Adds a listener to the config, and a single event loop unless it says otherwise. */
    ServerUnderTest(String name, ProcessBuilder command, String config, boolean secure) {
        this.name = name;
        this.secure = secure;
        String listen = "listen: {host: 127.0.0.1, port: %d%s}\n".formatted(port, secure ? ssl() : "");
        Path file = folder.write(
                "bench.conf", listen + (config.contains("num-threads:") ? "" : "num-threads: 1\n") + config);
        command.command().addAll(List.of("-c", file.toString()));
        program = Programs.start(command);
        program.awaitOutput("is ready to serve requests");
    }

    /** A peer that takes no config of ours. It is ready once it has printed {@code readyText}. */
    ServerUnderTest(String name, IntFunction<ProcessBuilder> commandForPort, String readyText) {
        this.name = name;
        this.secure = false;
        program = Programs.start(commandForPort.apply(port));
        program.awaitOutput(readyText);
    }

    public String name() {
        return name;
    }

    public String url(String path) {
        return (secure ? "https" : "http") + "://127.0.0.1:" + port + path;
    }

    /** All that the server has printed. */
    public String log() {
        return program.output();
    }

    /** Sends load until the JVM's compilers, which share the server's core, have next to nothing left to do. */
    public void warmUp(Load load, String path, int maxSeconds, String... options) {
        int step = Math.min(3, maxSeconds);
        for (int spent = 0; spent < maxSeconds; spent += step) {
            Duration before = compilerTime();
            load.run(url(path), step, options);
            if (compilerTime().minus(before).toMillis() < 30L * step) return;
        }
    }

    /** Waits until the compilers have been idle for as long as the JVM takes to give their scratch memory back. */
    public void rest(int maxSeconds) throws InterruptedException {
        int idle = 0;
        for (int spent = 0; spent < maxSeconds && idle < SECONDS_TO_TRIM; spent++) {
            Duration before = compilerTime();
            Thread.sleep(Duration.ofSeconds(1));
            idle = compilerTime().minus(before).toMillis() < 100 ? idle + 1 : 0;
        }
    }

    public int threads() {
        return Integer.parseInt(ProcessStatus.field(program.pid(), "Threads"));
    }

    public long residentBytes() {
        return Long.parseLong(ProcessStatus.field(program.pid(), "VmRSS")) * 1024;
    }

    public long peakResidentBytes() {
        return Long.parseLong(ProcessStatus.field(program.pid(), "VmHWM")) * 1024;
    }

    /** A JVM's live objects, parked stacks included, counted after a full collection. */
    public long liveHeapBytes() {
        jcmd("GC.class_histogram"); // The first collection only finds what must be finalized.
        String histogram = jcmd("GC.class_histogram");
        // The collector leaves gaps that are not worth closing, and the histogram counts them as objects.
        long gaps = histogram
                .lines()
                .filter(line -> line.contains("jdk.internal.vm.Filler"))
                .mapToLong(line -> Figures.find(": +\\d+ +(\\d+)", line).longValue())
                .sum();
        return Figures.find("(?m)^Total +\\d+ +(\\d+)", histogram).longValue() - gaps;
    }

    /** Returns once d2o serves the config anew. */
    public void reload() {
        program.signal("HUP");
        program.awaitOutput("(generation " + ++generation + ")");
    }

    /** What loaded classes take. Call {@link #liveHeapBytes} first, which unloads the dead ones. */
    public long metaspaceBytes() {
        String usage = jcmd("VM.metaspace", "basic", "scale=1");
        return Figures.find("Both: +(\\d+) bytes used", usage).longValue();
    }

    public int descriptors() {
        return Objects.requireNonNull(new File("/proc/" + program.pid() + "/fd").list()).length;
    }

    private static String ssl() {
        var files = Certificates.localhost();
        return ", ssl: {certificate-file: \"%s\", key-file: \"%s\", ocsp-update-interval: 0}"
                .formatted(files.certificate(), files.key());
    }

    private String jcmd(String... words) {
        var command = new ProcessBuilder(System.getProperty("java.home") + "/bin/jcmd", "" + program.pid());
        command.command().addAll(List.of(words));
        return Programs.run(command).orFail();
    }

    Duration compilerTime() {
        return ProcessStatus.compilerTime(program.pid());
    }

    /** With that of its children, in one of which Varnish does its work. */
    Duration cpuTime() {
        ProcessHandle parent = ProcessHandle.of(program.pid())
                .orElseThrow(() -> new IllegalStateException(name + " has died:\n" + log()));
        return Stream.concat(Stream.of(parent), parent.descendants())
                .flatMap(process -> process.info().totalCpuDuration().stream())
                .reduce(Duration.ZERO, Duration::plus);
    }

    @Override
    public void close() {
        program.close();
        folder.close();
    }
}
