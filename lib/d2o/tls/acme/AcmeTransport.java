package d2o.tls.acme;

import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.shredzone.acme4j.Session;
import org.shredzone.acme4j.connector.Connection;
import org.shredzone.acme4j.connector.DefaultConnection;
import org.shredzone.acme4j.connector.NetworkSettings;
import org.shredzone.acme4j.exception.AcmeProtocolException;
import org.shredzone.acme4j.provider.GenericAcmeProvider;

/** Gives acme4j our HTTP client, and keeps the last status and {@code Retry-After}, which its exceptions leave out. */
final class AcmeTransport extends GenericAcmeProvider {
    private final HttpClient http;
    private int status;
    private @Nullable Instant retryAfter;

    AcmeTransport(HttpClient http) {
        this.http = http;
    }

    /** Whether the last response says that the same request would fail again. */
    boolean wasRefusedForGood() {
        return status >= 400 && status < 500 && status != 408 && status != 429;
    }

    /** How long the last response asks us to wait, rounded up to seconds. */
    Duration retryAfter() {
        if (retryAfter == null) return Duration.ZERO;
        return Duration.between(Instant.now(), retryAfter)
                .truncatedTo(ChronoUnit.SECONDS)
                .plusSeconds(1);
    }

    @Override
    public HttpClient createHttpClient(NetworkSettings settings) {
        return http;
    }

    @Override
    public Connection connect(URI server, NetworkSettings settings, HttpClient client) {
        return new DefaultConnection(createHttpConnector(settings, client)) {
            @Override
            protected void sendRequest(Session session, URL url, Consumer<HttpRequest.Builder> body)
                    throws IOException {
                status = 0;
                retryAfter = null;
                super.sendRequest(session, url, body);
                if (lastResponse != null) status = lastResponse.statusCode();
                try {
                    retryAfter = getRetryAfter().orElse(null);
                } catch (AcmeProtocolException _) {
                    // Our own back-off still applies.
                }
            }
        };
    }
}
