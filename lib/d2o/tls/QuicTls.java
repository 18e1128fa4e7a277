package d2o.tls;

import io.netty.handler.codec.quic.BoringSSLContextOption;
import io.netty.handler.codec.quic.QuicSslContext;
import io.netty.handler.codec.quic.QuicSslContextBuilder;
import io.netty.handler.ssl.ClientAuth;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds contexts for QUIC, which brings its own BoringSSL. The garbage collector frees them. */
final class QuicTls {
    private final ServerTlsOptions options;
    private final List<Identity> identities;
    private final List<X509Certificate> clientAuthorities;
    private final QuicSslContext context;

    /** @param clientAuthorities empty if clients need no certificate */
    QuicTls(ServerTlsOptions options, List<Identity> identities, List<X509Certificate> clientAuthorities) {
        this.options = options;
        this.identities = identities;
        this.clientAuthorities = clientAuthorities;
        try {
            this.context = builder().build();
        } catch (IllegalStateException | IllegalArgumentException e) {
            throw options.node.error("cannot set up TLS for QUIC: " + e.getMessage());
        }
    }

    QuicSslContext context() {
        return context;
    }

    QuicSslContext choosing(Function<@Nullable String, QuicSslContext> byName) {
        return builder()
                .sni(name -> byName.apply(name == null ? null : name.toLowerCase(Locale.ROOT)))
                .build();
    }

    private QuicSslContextBuilder builder() {
        boolean open = clientAuthorities.isEmpty();
        // Given none, Netty would load the system's authorities, only to trust them for nothing.
        List<X509Certificate> trusted = open ? identities.getFirst().chain() : clientAuthorities;
        QuicSslContextBuilder builder = QuicSslContextBuilder.forServer(new IdentityChooser(identities), null)
                .applicationProtocols("h3")
                // Anyone on the path can replay 0-RTT data, and no script expects that.
                .earlyData(false)
                .sessionTimeout(options.resumption.lifetimeSeconds())
                .trustManager(trusted.toArray(X509Certificate[]::new))
                .clientAuth(open ? ClientAuth.NONE : ClientAuth.REQUIRE);
        if (options.keyExchanges.isEmpty()) return builder;
        return builder.option(BoringSSLContextOption.GROUPS, options.keyExchanges.toArray(String[]::new));
    }
}
