package d2o.tls;

import d2o.server.ProbeServer;
import d2o.testing.Programs;
import java.nio.file.Path;

/** Makes self-signed certificates with openssl, in one folder. */
public record SelfSignedKeys(Path folder) {
    public static final String RSA = "rsa:2048";
    public static final String EC = "ec -pkeyopt ec_paramgen_curve:prime256v1";

    /** Writes NAME.crt, whose common name is NAME, and NAME.key. */
    public void issue(String name, String algorithm, String hostName) {
        openssl(
                "req -x509 -days 7 -nodes -newkey %s -subj /CN=%s -keyout %<s.key -out %<s.crt -addext subjectAltName=DNS:%s"
                        .formatted(algorithm, name, hostName));
    }

    void openssl(String arguments) {
        Programs.run(command(arguments)).orFail();
    }

    /** All that {@code openssl s_client} prints for one request, whether or not it got through. */
    String connect(int port, String options) {
        return connect(port, "default", options);
    }

    String connect(int port, String host, String options) {
        String script =
                "printf 'GET / HTTP/1.0\\r\\nHost: %s\\r\\n\\r\\n' | openssl s_client -ign_eof -connect 127.0.0.1:%d %s 2>&1";
        return Programs.run(new ProcessBuilder("sh", "-c", script.formatted(host, port, options))
                        .directory(folder.toFile()))
                .stdout();
    }

    /** The attributes that name a pair of files. */
    public String pair(String name) {
        return pair(name + ".crt", name + ".key");
    }

    String pair(String certificate, String key) {
        return "certificate-file: " + folder.resolve(certificate) + ", key-file: " + folder.resolve(key);
    }

    public static String listen(int port, String ssl) {
        return "listen: {host: 127.0.0.1, port: " + port + ", ssl: {" + ssl + "}}";
    }

    static String config(String ssl) {
        return listen(0, ssl) + "\n" + ProbeServer.HOSTS;
    }

    private ProcessBuilder command(String arguments) {
        return new ProcessBuilder(("openssl " + arguments).split(" ")).directory(folder.toFile());
    }
}
