package d2o.tls;

import static java.util.Objects.requireNonNull;

import d2o.config.ConfigError;
import d2o.loop.ErrorLog;
import d2o.os.Privileges;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.codec.quic.QuicSslContext;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolConfig.Protocol;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectedListenerFailureBehavior;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectorFailureBehavior;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.OpenSsl;
import io.netty.handler.ssl.OpenSslCachingX509KeyManagerFactory;
import io.netty.handler.ssl.ReferenceCountedOpenSslEngine;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.util.KeyManagerFactoryWrapper;
import io.netty.util.IllegalReferenceCountException;
import io.netty.util.ReferenceCountUtil;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.function.Function;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** One {@code ssl} attribute, loaded and ready for handshakes. */
public final class TlsContext implements AutoCloseable {
    private static final ApplicationProtocolConfig ALPN = new ApplicationProtocolConfig(
            Protocol.ALPN,
            SelectorFailureBehavior.NO_ADVERTISE,
            SelectedListenerFailureBehavior.ACCEPT,
            ApplicationProtocolNames.HTTP_2,
            ApplicationProtocolNames.HTTP_1_1);

    private record Loaded(
            List<Identity> identities,
            SslContext context,
            @Nullable QuicTls quic) {}

    private final ServerTlsOptions options;
    private final Privileges privileges;
    private final List<X509Certificate> clientAuthorities;
    private volatile Loaded loaded;
    private String lastFault = "";

    public TlsContext(ServerTlsOptions options, Privileges privileges) {
        this.options = options;
        this.privileges = privileges;
        this.clientAuthorities =
                options.clientCaFile == null ? List.of() : new PemFile(options.clientCaFile, privileges).certificates();
        this.loaded = load();
    }

    /**
     * Swaps in other certificates if their sources have any, and says whether it did. A fault keeps the present ones,
     * and is logged once. Call it from one thread at a time, never on a loop.
     */
    public boolean renew(ErrorLog log) {
        Loaded former = loaded;
        try {
            boolean same = options.identities.stream()
                    .map(source -> source.chain(privileges))
                    .toList()
                    .equals(former.identities().stream().map(Identity::chain).toList());
            if (!same) loaded = load();
            lastFault = "";
            if (same) return false;
        } catch (ConfigError e) {
            if (!e.report().equals(lastFault)) log.log(e.report() + "\nthe previous certificate stays in use");
            lastFault = e.report();
            return false;
        }
        ReferenceCountUtil.release(former.context());
        // Whoever fills a keyring reports on it.
        if (!options.usesKeyring())
            log.log("now using the renewed certificate for " + String.join(", ", certifiedNames()));
        return true;
    }

    /** Whether a client that got through a handshake under {@code other} has shown all that this context demands. */
    public boolean admitsClientsOf(TlsContext other) {
        return clientAuthorities.isEmpty() || clientAuthorities.equals(other.clientAuthorities);
    }

    private Loaded load() {
        List<Identity> identities = options.identities.stream()
                .map(source -> source.load(privileges))
                .toList();
        // Without the cache, every handshake would parse the key again.
        var keys =
                new OpenSslCachingX509KeyManagerFactory(new KeyManagerFactoryWrapper(new IdentityChooser(identities)));
        SslContextBuilder builder = SslContextBuilder.forServer(keys)
                .protocols(options.versions)
                .sessionTimeout(options.resumption.lifetimeSeconds())
                .applicationProtocolConfig(ALPN);
        if (!clientAuthorities.isEmpty())
            builder.trustManager(clientAuthorities).clientAuth(ClientAuth.REQUIRE);
        QuicTls quic = options.forQuic ? new QuicTls(options, identities, clientAuthorities) : null;
        try {
            return new Loaded(
                    identities,
                    OpenSsl.isAvailable() ? BoringSsl.build(builder, options) : JdkTls.build(builder, options),
                    quic);
        } catch (SSLException | IllegalArgumentException e) {
            throw options.node.error("cannot set up TLS: " + e.getMessage());
        }
    }

    /** Whether the JDK's slower TLS stands in for BoringSSL. */
    public boolean isFallback() {
        return loaded.context() instanceof JdkSslContext;
    }

    /** The host names in the certificates; they may start with {@code *.}. */
    public List<String> certifiedNames() {
        return loaded.identities().stream()
                .flatMap(identity -> identity.names().stream())
                .toList();
    }

    /** Those that handshakes use now. */
    public List<Identity> identities() {
        return loaded.identities();
    }

    /** It sets no time limit on the handshake: that is left to the caller. */
    public SslHandler newHandler(ByteBufAllocator allocator) {
        SslContext context = retainContext();
        SslHandler handler;
        try {
            handler = context.newHandler(allocator);
        } finally {
            ReferenceCountUtil.release(context);
        }
        if (handler.engine() instanceof ReferenceCountedOpenSslEngine engine) BoringSsl.configure(engine, options);
        else JdkTls.configure(handler.engine(), options);
        handler.setHandshakeTimeoutMillis(0);
        return handler;
    }

    /** Only for options that were parsed for QUIC. */
    public QuicSslContext quic() {
        return requireNonNull(loaded.quic()).context();
    }

    /** Like {@link #quic}, but each handshake goes on under the context for the name that its client asks for. */
    public QuicSslContext quicChoosing(Function<@Nullable String, TlsContext> byName) {
        return requireNonNull(loaded.quic()).choosing(name -> byName.apply(name).quic());
    }

    /** A renewal may release the context between our finding it and our using it. */
    private SslContext retainContext() {
        Loaded found = loaded;
        try {
            return ReferenceCountUtil.retain(found.context());
        } catch (IllegalReferenceCountException e) {
            if (found.equals(loaded)) throw e;
            return retainContext();
        }
    }

    /** Connections that are open stay usable. */
    @Override
    public void close() {
        ReferenceCountUtil.release(loaded.context());
    }
}
