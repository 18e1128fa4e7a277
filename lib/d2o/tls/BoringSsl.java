package d2o.tls;

import d2o.config.Node;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.OpenSslContextOption;
import io.netty.handler.ssl.ReferenceCountedOpenSslContext;
import io.netty.handler.ssl.ReferenceCountedOpenSslEngine;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.internal.tcnative.SSL;
import javax.net.ssl.SSLException;

/** Builds contexts on BoringSSL, which reads OpenSSL's cipher strings itself. */
final class BoringSsl {
    private static final String MODERN_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20";
    private static final String CIPHERS_FOR_OLD_VERSIONS = MODERN_CIPHERS + ":ECDHE+AES";

    private BoringSsl() {}

    static SslContext build(SslContextBuilder builder, ServerTlsOptions options) throws SSLException {
        if (!options.keyExchanges.isEmpty())
            builder.option(OpenSslContextOption.GROUPS, options.keyExchanges.toArray(String[]::new));
        var context = (ReferenceCountedOpenSslContext)
                builder.sslProvider(SslProvider.OPENSSL_REFCNT).build();
        context.sessionContext().setSessionCacheEnabled(options.resumption.byCache());
        var trial = (ReferenceCountedOpenSslEngine) context.newEngine(ByteBufAllocator.DEFAULT);
        boolean understood = setCiphers(trial, options);
        trial.release();
        if (understood) return context;
        context.release();
        Node where = options.cipherSuite == null ? options.node : options.cipherSuite;
        throw where.error("cipher-suite is malformed, or selects no cipher that BoringSSL has")
                .withHint("leave it out to get " + MODERN_CIPHERS);
    }

    /** Applies the options that Netty has no API for. BoringSSL makes and rotates the keys of tickets itself. */
    static void configure(ReferenceCountedOpenSslEngine engine, ServerTlsOptions options) {
        if (!setCiphers(engine, options))
            throw new IllegalStateException("BoringSSL refused ciphers that it took before");
        set(engine, SSL.SSL_OP_CIPHER_SERVER_PREFERENCE, options.prefersOwnCiphers);
        set(engine, SSL.SSL_OP_NO_TICKET, !options.resumption.byTicket());
    }

    private static void set(ReferenceCountedOpenSslEngine engine, int option, boolean on) {
        if (on) SSL.setOptions(engine.sslPointer(), option);
        else SSL.clearOptions(engine.sslPointer(), option);
    }

    private static boolean setCiphers(ReferenceCountedOpenSslEngine engine, ServerTlsOptions options) {
        String standard =
                options.versions.getFirst().compareTo("TLSv1.2") < 0 ? CIPHERS_FOR_OLD_VERSIONS : MODERN_CIPHERS;
        try {
            return SSL.setCipherSuites(
                    engine.sslPointer(), options.cipherString.isEmpty() ? standard : options.cipherString, false);
        } catch (Exception _) {
            return false;
        }
    }
}
