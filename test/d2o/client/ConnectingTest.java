package d2o.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import d2o.client.Caller.Outcome;
import d2o.http.Body;
import d2o.http.Request;
import d2o.loop.IoTransport;
import d2o.testing.Certificates;
import d2o.testing.MockBackend;
import d2o.testing.Nginx;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.net.Socket;
import java.util.List;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The ways to reach a backend: by name, over TLS, and on a Unix socket. */
class ConnectingTest {
    private static final Certificates FILES = Certificates.localhost();
    private static final String TRUSTED = "proxy.ssl.cafile: " + FILES.ca();
    private static final int TLS_PORT = Programs.freePort();
    private static final String SECURE = "https://localhost:" + TLS_PORT;

    @AutoClose
    private static final Nginx NGINX = Nginx.start("""
            listen 127.0.0.1:%d ssl;
            ssl_certificate %s;
            ssl_certificate_key %s;
            location / { return 200 "$host"; }
            location /sni { return 200 "$ssl_server_name"; }
            location /reused { return 200 "$ssl_session_reused"; }
            """.formatted(TLS_PORT, FILES.certificate(), FILES.key()));

    @AutoClose
    private final NameServer names = new NameServer();

    @AutoClose
    private final Caller caller = new Caller(IoTransport.NIO, names.address());

    @ParameterizedTest
    @EnumSource
    void everyKindOfIoReachesEveryKindOfBackend(IoTransport io) {
        assumeTrue(io.unavailability() == null);
        try (var caller = new Caller(io, names.address())) {
            ClientOptions options = Caller.options(TRUSTED);
            assertThat(caller.get("http://[unix:" + NGINX.socketPath() + "]/", options)
                            .text())
                    .isEqualTo("localhost");
            assertThat(caller.get(SECURE + "/sni", options).text()).isEqualTo("localhost");
            assertThat(caller.get("http://app.test:" + NGINX.port(), options).text())
                    .isEqualTo("app.test");
            assertThat(caller.get("http://127.0.0.1:" + Programs.freePort(), options)
                            .text())
                    .isEqualTo("502 connection refused");
        }
    }

    @Test
    void aMissingSocketIsAConnectionFailure() {
        try (var folder = Scratch.create()) {
            Outcome outcome = caller.get("http://[unix:" + folder.resolve("no.sock") + "]/", Caller.options());
            assertThat(outcome.text()).isEqualTo("502 connection failure");
            assertThat(outcome.failure).hasMessageContaining("no.sock");
        }
    }

    @Test
    void manyCallsShareOneLookUp() {
        String url = "http://app.test:" + NGINX.port();
        ClientOptions options = Caller.options("proxy.timeout.keepalive: 0");
        List<Outcome> outcomes = caller.startMany(50, url, () -> Caller.request("GET", url, Body.EMPTY), options);
        assertThat(outcomes).allMatch(outcome -> outcome.await().status == 200);
        assertThat(caller.get(url, options).status).isEqualTo(200);
        assertThat(names.addressQueries()).containsExactly("app.test");
    }

    @Test
    void theHostsFileComesFirst() {
        assertThat(caller.get("http://localhost:" + NGINX.port(), Caller.options()).status)
                .isEqualTo(200);
        assertThat(names.addressQueries()).isEmpty();
    }

    @Test
    void anUnknownNameFailsAndASilentNameServerHoldsNobodyUp() {
        ClientOptions options = Caller.options();
        Outcome waiting = caller.start("http://mute.test", Caller.request("GET", "http://x", Body.EMPTY), options);
        assertThat(caller.get("http://unknown.test", options).text()).isEqualTo("502 name resolution failure");
        assertThat(caller.get(NGINX.url("/"), options).status).isEqualTo(200);
        assertThat(caller.onLoop(() -> waiting.status)).isZero();
    }

    @Test
    void checksTheChainAndTheName() {
        String misnamed = "https://app.test:" + TLS_PORT;
        assertThat(caller.get(SECURE, Caller.options()).text()).isEqualTo("502 invalid certificate");
        assertThat(caller.get(misnamed, Caller.options(TRUSTED)).text()).isEqualTo("502 invalid certificate");
        assertThat(caller.get("https://127.0.0.1:" + TLS_PORT, Caller.options(TRUSTED)).status)
                .isEqualTo(200);
        assertThat(caller.get(misnamed, Caller.options("proxy.ssl.verify-peer: OFF")).status)
                .isEqualTo(200);
        // The unchecked connection is in the pool now, and must not serve a call that checks.
        assertThat(caller.get(misnamed, Caller.options()).text()).isEqualTo("502 invalid certificate");
    }

    @Test
    void theTlsNameIsTheRequestsAuthorityUnlessTheOriginIsAskedFor() {
        Request request = Caller.request("GET", SECURE + "/sni", Body.EMPTY).withAuthority("other.test");
        ClientOptions options = Caller.options(TRUSTED);
        assertThat(caller.start(SECURE, request, options).await().text()).isEqualTo("502 invalid certificate");
        assertThat(caller.start(SECURE, request, options.withOriginAsTlsName())
                        .await()
                        .text())
                .isEqualTo("localhost");
    }

    @Test
    void tlsToAPlainPortFails() {
        assertThat(caller.get("https://localhost:" + NGINX.port(), Caller.options(TRUSTED))
                        .text())
                .isEqualTo("502 TLS handshake failure");
    }

    @Test
    void resumesSessionsUnlessTheCacheIsOff() {
        for (String cache : List.of("ON", "OFF")) {
            ClientOptions options =
                    Caller.options(TRUSTED, "proxy.timeout.keepalive: 0", "proxy.ssl.session-cache: " + cache);
            assertThat(caller.get(SECURE + "/reused", options).text()).isEqualTo(".");
            assertThat(caller.get(SECURE + "/reused", options).text()).isEqualTo(cache.equals("ON") ? "r" : ".");
        }
    }

    @Test
    void aTrustStoreMustHoldCertificates() {
        assertThatThrownBy(() -> Caller.options("proxy.ssl.cafile: " + FILES.key()))
                .hasMessageContaining("PEM certificates");
        assertThatThrownBy(() -> Caller.options("proxy.ssl.cafile: missing.pem"))
                .hasMessageContaining("cannot read missing.pem: No such file or directory");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aBodyThatEndsWithItsConnectionIsWholeOnlyAfterCloseNotify(boolean notifies) throws SSLException {
        var tls = (JdkSslContext) SslContextBuilder.forServer(
                        FILES.certificate().toFile(), FILES.key().toFile())
                .sslProvider(SslProvider.JDK)
                .build();
        try (var backend = MockBackend.start(connection -> {
            Socket secured = tls.context().getSocketFactory().createSocket(connection.socket(), null, false);
            RawConnection client = RawConnection.over(secured);
            client.readHead();
            client.send("HTTP/1.0 200 OK\r\n\r\nall of it?");
            if (notifies) secured.shutdownOutput();
            else connection.shutdownOutput();
            connection.awaitClose();
        })) {
            assertThat(caller.get("https://localhost:" + backend.port(), Caller.options(TRUSTED))
                            .text())
                    .isEqualTo(notifies ? "all of it?" : "502 I/O error");
        }
    }
}
