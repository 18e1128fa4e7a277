package d2o.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;

/** One of the configs under {@code conf/}, run as it is written but for its port. */
public record Example(String yaml) {
    /** {@code conf/examples/NAME.conf}. */
    public static Example named(String name) {
        return inFile("conf/examples/" + name + ".conf");
    }

    public static Example inFile(String path) {
        return new Example(Unchecked.get(() -> Files.readString(Launcher.HOME.resolve(path))));
    }

    public static TestServer start(String name) {
        return named(name).start();
    }

    /** Points the example at a backend or a file of the test's own. */
    public Example replacing(String text, Object replacement) {
        assertThat(yaml).contains(text);
        return new Example(yaml.replace(text, replacement.toString()));
    }

    /** In place of the certificate and the key that the examples name. */
    public Example withCertificates(Certificates files) {
        return replacing("./fullchain.pem", files.certificate()).replacing("./privkey.pem", files.key());
    }

    /** Runs it on one event loop, with a free port wherever it says 8080. */
    public TestServer start() {
        String threads = yaml.contains("num-threads:") ? "" : "\nnum-threads: 1\n";
        return TestServer.withConfig(yaml.replaceAll("\\b8080\\b", "" + Programs.freePort()) + threads);
    }
}
