package d2o.dial;

import d2o.loop.Loop;
import d2o.tls.Identity;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolConfig.Protocol;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectedListenerFailureBehavior;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectorFailureBehavior;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.OpenSslSessionContext;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import io.netty.util.concurrent.Future;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLException;

/** The TLS contexts that all loops share: two at most for each set of options in the config. */
final class ClientTlsContexts {
    private record Key(ClientTlsOptions options, boolean offersHttp2) {}

    private final Map<Key, SslContext> contexts = new ConcurrentHashMap<>();

    /** The first use loads a trust store, and so happens off the loop. */
    Future<SslContext> get(Loop loop, ClientTlsOptions options, boolean offersHttp2) {
        Key key = new Key(options, offersHttp2);
        SslContext ready = contexts.get(key);
        if (ready != null) return loop.eventLoop().newSucceededFuture(ready);
        return loop.offload(() -> contexts.computeIfAbsent(key, ClientTlsContexts::build));
    }

    private static SslContext build(Key key) {
        ClientTlsOptions options = key.options();
        SslContextBuilder builder = SslContextBuilder.forClient()
                .protocols("TLSv1.3", "TLSv1.2")
                .endpointIdentificationAlgorithm(options.verifyPeer() ? "HTTPS" : null)
                .sessionTimeout(options.sessionCache().lifetimeSeconds())
                .sessionCacheSize(Math.max(1, options.sessionCache().capacity()));
        if (options.verifyPeer()) options.trust().configure(builder);
        else builder.trustManager(InsecureTrustManagerFactory.INSTANCE);
        Identity identity = options.identity();
        if (identity != null) builder.keyManager(identity.key(), identity.chain());
        if (key.offersHttp2()) {
            builder.applicationProtocolConfig(new ApplicationProtocolConfig(
                    Protocol.ALPN,
                    SelectorFailureBehavior.NO_ADVERTISE,
                    SelectedListenerFailureBehavior.ACCEPT,
                    ApplicationProtocolNames.HTTP_2,
                    ApplicationProtocolNames.HTTP_1_1));
        }
        try {
            SslContext context = builder.build();
            if (context.sessionContext() instanceof OpenSslSessionContext sessions) {
                sessions.setSessionCacheEnabled(options.sessionCache().capacity() > 0);
            }
            return context;
        } catch (SSLException e) {
            throw new UncheckedIOException(e);
        }
    }
}
