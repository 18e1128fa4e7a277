package d2o.tls;

import d2o.config.Node;
import io.netty.handler.ssl.CipherSuiteConverter;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.SupportedCipherSuiteFilter;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;

/** Builds contexts on the JDK's own TLS, for systems where BoringSSL does not load. */
final class JdkTls {

    /** A cipher string does not govern these. */
    private static final List<String> TLS_1_3_CIPHERS =
            List.of("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256");

    private JdkTls() {}

    static SslContext build(SslContextBuilder builder, ServerTlsOptions options) throws SSLException {
        if (options.cipherSuite != null)
            builder.ciphers(ciphers(options.cipherString, options.cipherSuite), SupportedCipherSuiteFilter.INSTANCE);
        return builder.sslProvider(SslProvider.JDK).build();
    }

    /** Applies the options that the JDK takes for each connection. */
    static void configure(SSLEngine engine, ServerTlsOptions options) {
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setUseCipherSuitesOrder(options.prefersOwnCiphers);
        if (!options.keyExchanges.isEmpty()) parameters.setNamedGroups(options.keyExchanges.toArray(String[]::new));
        engine.setSSLParameters(parameters);
    }

    private static List<String> ciphers(String names, Node where) {
        List<String> ciphers = new ArrayList<>(TLS_1_3_CIPHERS);
        for (String name : names.split(":", -1)) {
            String standard = name.matches("\\w[\\w-]*") ? CipherSuiteConverter.toJava(name, "TLS") : null;
            if (standard == null) {
                throw where.error("without BoringSSL, cipher-suite takes only full cipher names, not \"" + name + '"');
            }
            ciphers.add(standard);
        }
        return ciphers;
    }
}
