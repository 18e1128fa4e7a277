package d2o.ruby.trusterd;

import static java.util.Objects.requireNonNull;

import d2o.client.ClientOptions;
import d2o.http.Authority;
import d2o.http.Target;
import d2o.http.Url;
import d2o.http.Version;
import java.time.Duration;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Where the callbacks want one request sent. Text is in octets. */
final class UpstreamTarget {
    private static final Pattern UNSAFE = Pattern.compile("[\\x00-\\x20\\x7f#]");

    @Nullable
    String host;

    /** 0 for that of the scheme. */
    int port;

    String uri = "/";
    Duration timeout = Duration.ofMinutes(10);
    boolean keepalive = true;
    Version version = Version.HTTP_1_1;
    boolean tls;
    boolean verifies = true;

    @Nullable
    String caFile;

    /** Those for {@link #caFile} and {@link #verifies}. */
    ClientOptions options;

    UpstreamTarget(ClientOptions options) {
        this.options = options;
    }

    int port() {
        return port == 0 ? Authority.defaultPort(scheme()) : port;
    }

    /** Configs also assign decoded text to the URI, which must not break the request line. */
    Url url() {
        String target = UNSAFE.matcher(uri).replaceAll(unsafe -> Target.escape(unsafe.group()));
        return new Url(
                scheme(), new Authority(requireNonNull(host), port()), target.startsWith("/") ? target : "/" + target);
    }

    private String scheme() {
        return tls ? "https" : "http";
    }
}
