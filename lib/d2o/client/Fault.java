package d2o.client;

import d2o.dial.ConnectAttempt;
import d2o.dial.ConnectionErrors;
import d2o.http.Failure;
import d2o.os.Descriptors;
import io.netty.channel.ConnectTimeoutException;
import java.net.ConnectException;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import javax.net.ssl.SSLException;

/** The ways in which a call fails. Scripts match on the summaries. */
enum Fault {
    PROHIBITED(403, "destination prohibited"),
    UNRESOLVED(502, "name resolution failure"),
    REFUSED(502, "connection refused"),
    UNCONNECTED(502, "connection failure"),
    UNTRUSTED(502, "invalid certificate"),
    HANDSHAKE(502, "TLS handshake failure"),
    BROKEN(502, "I/O error"),
    MALFORMED(502, "invalid response"),
    OVERLOADED(503, "too many connections"),
    NO_DESCRIPTOR(503, "too many open files"),
    CONNECT_TIMEOUT(504, "connection timeout"),
    FIRST_BYTE_TIMEOUT(504, "first byte timeout"),
    IO_TIMEOUT(504, "I/O timeout");

    private final int status;
    private final String summary;

    Fault(int status, String summary) {
        this.status = status;
        this.summary = summary;
    }

    static Fault ofConnecting(Throwable failure) {
        if (Descriptors.areUsedUp(failure)) return NO_DESCRIPTOR;
        Fault fault = UNCONNECTED;
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof ConnectAttempt.ProhibitedException) return PROHIBITED;
            if (cause instanceof UnknownHostException) return UNRESOLVED;
            if (cause instanceof CertificateException) return UNTRUSTED;
            if (cause instanceof ConnectTimeoutException) return CONNECT_TIMEOUT;
            if (cause instanceof SSLException) fault = HANDSHAKE;
            if (cause instanceof ConnectException
                    && ConnectionErrors.describe(cause).contains("refused")) return REFUSED;
        }
        return fault;
    }

    Failure at(String backend, String reason) {
        return Failure.upstream(status, summary, "backend " + backend + ": " + summary + " (" + reason + ")");
    }
}
