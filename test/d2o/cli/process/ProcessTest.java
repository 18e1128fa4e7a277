package d2o.cli.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Programs.Running;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.StringJoiner;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProcessTest {
    private static final String READY = "is ready to serve requests";
    private static final String ME = System.getProperty("user.name");

    @AutoClose
    private final Scratch folder = Scratch.create();

    private final int port = Programs.freePort();

    @Test
    void rootBecomesNobodyOnEveryThreadAfterOpeningWhatNeedsRoot() throws IOException {
        assumeTrue(ME.equals("root"));
        Path pidFile = folder.resolve("pid");
        folder.write("open.txt", "open");
        Files.setPosixFilePermissions(
                folder.write("secret.txt", "secret"), PosixFilePermissions.fromString("rw-r-----"));
        try (Running d2o = start(command("pid-file: " + pidFile, files()))) {
            assertThat(get(Protocol.H2, "/open.txt").body()).isEqualTo("open");
            assertThat(get(Protocol.H2, "/secret.txt").status()).isEqualTo(403);
            String uid = id("-u");
            String gid = id("-g");
            String everyThread =
                    "grep -shE '^(Uid|Gid|Groups|CapPrm):' /proc/$0/task/*/status | sort -u | tr '\\t' ' '";
            assertThat(Programs.run("sh", "-c", everyThread, Long.toString(d2o.pid()))
                            .stdout()
                            .lines()
                            .map(String::strip))
                    .containsExactlyInAnyOrder(
                            "CapPrm: 0000000000000000",
                            "Uid:" + (" " + uid).repeat(4),
                            "Gid:" + (" " + gid).repeat(4),
                            "Groups: " + id("-G"));
            d2o.signal("TERM");
            assertThat(d2o.awaitExit()).isZero();
            assertThat(pidFile).isEmptyFile();
        }
    }

    @Test
    void rubyGoesOnLoadingLibrariesFromJarsThatOnlyRootCanReach() throws IOException {
        assumeTrue(ME.equals("root"));
        ProcessBuilder command = command("user: daemon", """
                mruby.handler: |
                  require "json"
                  require "yaml"
                  proc do
                    %w[digest erb openssl zlib bigdecimal].each { require it }
                    [200, {}, [ERB.new("<%= OpenSSL::Digest::MD5.hexdigest('a') %>").result]]
                  end
                """);
        command.environment()
                .put(
                        "D2O_BUILD",
                        lockedBuild(Path.of(command.environment().get("D2O_BUILD")))
                                .toString());
        try (Running d2o = start(command)) {
            assertThat(get(Protocol.H2, "/").body()).as(d2o.output()).isEqualTo("0cc175b9c0f1b6a831c399e269772661");
            assertThat(ProcessHandle.of(d2o.pid()).orElseThrow().info().user()).hasValue("daemon");
        }
    }

    @Test
    void thePidFileLastsAsLongAsTheServerAndSurvivesASecondStart() {
        Path pidFile = folder.resolve("pid");
        ProcessBuilder command = command("user: " + ME + "\npid-file: " + pidFile, files());
        try (Running d2o = start(command)) {
            Programs.Result second = Programs.run(command);
            assertThat(second.exitCode()).isEqualTo(78);
            assertThat(pidFile).content().isEqualTo(d2o.pid() + "\n");
            d2o.signal("TERM");
            assertThat(d2o.awaitExit()).isZero();
        }
        assertThat(pidFile).doesNotExist();
    }

    @ParameterizedTest
    @CsvSource({"%s", "| cat >> %s"})
    void theErrorLogAlsoGetsWhatChildProcessesPrint(String target) throws IOException {
        Path log = folder.write("error.log", "earlier\n");
        String global = "error-log: '" + target.formatted(log)
                + "'\naccess-log: '| echo out; cat > /dev/null; printf last >&2'";
        try (Running d2o = Programs.start(command(global, files()))) {
            Await.until(
                    "the ready line",
                    () -> !d2o.isAlive() || Files.readString(log).contains(READY));
            d2o.signal("TERM");
            assertThat(d2o.awaitExit()).isZero();
            assertThat(d2o.output()).isEmpty();
        }
        assertThat(Files.readAllLines(log)).startsWith("earlier").contains("out", "last");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            user: no-one             | 1:7: user: there is no user named "no-one"
            pid-file: /absent/pid    | 1:11: pid-file: cannot write /absent/pid: No such file or directory
            error-log: /absent/log   | 1:12: error-log: cannot open /absent/log: No such file or directory
            """)
    void aBadValueFailsBothTheCheckAndTheStart(String line, String message) {
        ProcessBuilder command = command(line, files());
        Programs.Result started = Programs.run(command);
        command.command().add("-t");
        assertThat(List.of(started, Programs.run(command))).allSatisfy(result -> {
            assertThat(result.exitCode()).isEqualTo(78);
            assertThat(result.stderr()).contains(message).hasLineCount(3);
        });
    }

    @Test
    void fallsBackToNioAndTheJdksTlsWithOneLineEach() {
        folder.write("open.txt", "open");
        ProcessBuilder command = command("io-backend: io_uring\nuser: " + ME, files());
        command.environment()
                .merge(
                        "JAVA_OPTS",
                        " -Dio.netty.transport.noNative=true -Dio.netty.handler.ssl.noOpenSsl=true",
                        String::concat);
        try (Running d2o = start(command)) {
            assertThat(get(Protocol.H2, "/open.txt").body()).isEqualTo("open");
            assertThat(get(Protocol.HTTP1_TLS, "/open.txt", "--tls-max", "1.2").body())
                    .isEqualTo("open");
            assertThat(d2o.output().lines())
                    .satisfiesExactly(
                            line -> assertThat(line)
                                    .startsWith("io_uring is not available")
                                    .endsWith("using nio"),
                            line -> assertThat(line).isEqualTo("BoringSSL is not available; using the JDK's TLS"),
                            line -> assertThat(line).startsWith("listening on"),
                            line -> assertThat(line).contains(READY));
        }
    }

    private String files() {
        return "file.dir: " + folder.path();
    }

    private ProcessBuilder command(String globalYaml, String pathYaml) {
        var files = Certificates.localhost();
        String config = globalYaml + """

                listen: {host: 127.0.0.1, port: %d, ssl: {certificate-file: %s, key-file: %s}}
                num-threads: 1
                hosts:
                  default:
                    paths:
                      /:
                """.formatted(port, files.certificate(), files.key()) + pathYaml.indent(8);
        return Launcher.command("-c", folder.write("a.conf", config).toString())
                .directory(folder.path().toFile());
    }

    private static Running start(ProcessBuilder command) {
        Running d2o = Programs.start(command);
        d2o.awaitOutput(READY);
        return d2o;
    }

    private Reply get(Protocol protocol, String path, String... arguments) {
        return Curl.get(protocol, "https://127.0.0.1:" + port + path, arguments);
    }

    private static String id(String option) {
        return Programs.run("id", option, "nobody").orFail().strip();
    }

    /** A copy of a build, as jars in a folder that only its owner can enter. */
    private Path lockedBuild(Path build) throws IOException {
        Path locked = Files.createTempDirectory(folder.path(), "locked");
        String own = locked.resolve("d2o.jar").toString();
        ToolProvider.findFirst("jar")
                .orElseThrow()
                .run(
                        System.out,
                        System.err,
                        "-c0f",
                        own,
                        "-C",
                        build.resolve("classes").toString(),
                        ".");
        StringJoiner classpath = new StringJoiner(":").add(own);
        for (String jar : Files.readString(build.resolve("classpath")).strip().split(":")) {
            classpath.add(Files.copy(Path.of(jar), locked.resolve(Path.of(jar).getFileName()))
                    .toString());
        }
        Files.writeString(locked.resolve("classpath"), classpath.toString());
        return locked;
    }
}
