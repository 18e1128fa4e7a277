package d2o.ruby.trusterd;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Scratch;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code conf/trusterd.conf.rb}, as it is written. */
class TourTest {
    private static Scratch copy;
    private static TrusterdProgram tour;

    /** It runs from a copy, as a server that root starts may be unable to read the checkout. */
    @BeforeAll
    static void start() {
        copy = Scratch.create();
        Programs.run("cp", "-r", Launcher.HOME + "/conf", copy.path().toString())
                .orFail();
        tour = TrusterdProgram.start(
                TrusterdProgram.command(copy.resolve("conf/trusterd.conf.rb").toString(), "0"));
    }

    @AfterAll
    static void stop() {
        tour.close();
        copy.close();
        assertThat(tour.program().awaitExit()).isZero();
        assertThat(tour.program().stdout()).containsOnlyOnce("stopped\n");
    }

    @Test
    void everyLinkWorksOnHttp1Too() {
        List<String> links = Pattern.compile("href=\"([^\"]+)\"")
                .matcher(tour.get("/").body())
                .results()
                .map(link -> link.group(1))
                .toList();
        assertThat(links)
                .hasSize(9)
                .allSatisfy(link -> assertThat(tour.get(Protocol.HTTP1, link, "-L", "-u", "guest:heavy water")
                                .status())
                        .as(link)
                        .isEqualTo(200));
        assertThat(tour.get("/private/").status()).isEqualTo(401);
    }

    @Test
    void nghttpGetsTheAnswersAndThePush() {
        assertThat(nghttp(tour.url("/hello/you"))).isEqualTo("Hello, you!\n");
        assertThat(nghttp(tour.url("/proxy/hello/far"))).isEqualTo("Hello, far!\n");
        assertThat(nghttp(tour.url("/fetch"))).isEqualTo("Hello, client!\n");
        assertThat(nghttp(tour.url("/request.rb?a=%31"))).startsWith("GET /request.rb?a=1 from 127.0.0.1\n");
        assertThat(nghttp("-v", tour.url("/"))).contains("recv PUSH_PROMISE", "font-family", "server: trusterd-tour");
        tour.program().awaitOutput("\"GET /hello/you HTTP/2\" 200 12 \"-\" \"nghttp2/");
    }

    @Test
    void bothWorkersCountInOneStore() {
        int before = Integer.parseInt(nghttp(tour.url("/visits")).strip());
        assertThat(Programs.run("h2load", "-c4", "-m10", "-n200", tour.url("/visits"))
                        .orFail())
                .contains("200 2xx");
        assertThat(nghttp(tour.url("/visits"))).isEqualTo(before + 201 + "\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"h2", "http/1.1"})
    void itWorksBehindNghttpx(String backendProtocol) {
        int port = Programs.freePort();
        Certificates files = Certificates.localhost();
        try (var _ = Programs.start(
                "nghttpx",
                "--conf=/dev/null",
                "--single-process",
                "--no-ocsp",
                "--frontend=127.0.0.1," + port,
                "--backend=127.0.0.1," + tour.port() + ";;proto=" + backendProtocol,
                files.key().toString(),
                files.certificate().toString())) {
            Programs.awaitPort(port);
            String origin = "https://127.0.0.1:" + port;
            assertThat(nghttp(origin + "/hello/front")).isEqualTo("Hello, front!\n");
            assertThat(nghttp(origin + "/")).contains("<h1>Trusterd on d2o</h1>");
            assertThat(Curl.get(Protocol.HTTP1_TLS, origin + "/private/", "-u", "guest:heavy water")
                            .body())
                    .isEqualTo("For staff only.\n");
        }
    }

    private static String nghttp(String... arguments) {
        return Programs.run(
                        Stream.concat(Stream.of("nghttp"), Stream.of(arguments)).toArray(String[]::new))
                .orFail();
    }
}
