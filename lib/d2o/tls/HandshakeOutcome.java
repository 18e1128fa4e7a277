package d2o.tls;

import d2o.core.Connection;
import io.netty.handler.ssl.ReferenceCountedOpenSslEngine;
import io.netty.handler.ssl.SslHandler;
import io.netty.internal.tcnative.SSL;
import java.util.Base64;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** Reads the outcome of a handshake. */
public final class HandshakeOutcome {
    private HandshakeOutcome() {}

    /** @param beganAtMillis when the handshake began, by the wall clock */
    public static Connection.Tls by(SslHandler handler, long beganAtMillis) {
        SSLSession session = handler.engine().getSession();
        boolean resumed = handler.engine() instanceof ReferenceCountedOpenSslEngine engine
                ? SSL.isSessionReused(engine.sslPointer())
                : session.getCreationTime() < beganAtMillis;
        String protocol = handler.applicationProtocol();
        return new Connection.Tls(
                session.getProtocol(),
                session.getCipherSuite(),
                idOf(session),
                resumed,
                serverName(session),
                protocol == null || protocol.isEmpty() ? null : protocol);
    }

    /** QUIC's engine does not tell the last two itself. */
    public static Connection.Tls byQuic(SSLEngine engine, boolean resumed, @Nullable String serverName) {
        SSLSession session = engine.getSession();
        return new Connection.Tls(
                session.getProtocol(),
                session.getCipherSuite(),
                idOf(session),
                resumed,
                serverName,
                engine.getApplicationProtocol());
    }

    private static String idOf(SSLSession session) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(session.getId());
    }

    private static @Nullable String serverName(SSLSession session) {
        if (!(session instanceof ExtendedSSLSession extended)) return null;
        for (SNIServerName name : extended.getRequestedServerNames()) {
            if (name instanceof SNIHostName host) return host.getAsciiName();
        }
        return null;
    }
}
