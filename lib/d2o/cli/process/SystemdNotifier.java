package d2o.cli.process;

import d2o.loop.ErrorLog;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Tells systemd how the server is doing, if that asked to be told (sd_notify). */
final class SystemdNotifier {
    private final ErrorLog log;
    private final @Nullable UnixSocket socket;

    /** Connects at once, while the process may still be root. */
    SystemdNotifier(ErrorLog log) {
        this.log = log;
        this.socket = connect(System.getenv().getOrDefault("NOTIFY_SOCKET", ""), log);
    }

    /** @param status one line, for {@code systemctl status} */
    void ready(String status) {
        send("READY=1\nSTATUS=" + status);
    }

    void reloading() {
        // On Linux, nanoTime is the clock that systemd means.
        send("RELOADING=1\nMONOTONIC_USEC=" + System.nanoTime() / 1000);
    }

    void stopping() {
        send("STOPPING=1");
    }

    private static @Nullable UnixSocket connect(String name, ErrorLog log) {
        try {
            return name.isEmpty() ? null : UnixSocket.connect(UnixSocket.DATAGRAM, name);
        } catch (IOException e) {
            log.log("cannot reach systemd at " + name + ": " + e.getMessage());
            return null;
        }
    }

    private void send(String state) {
        try {
            if (socket != null) socket.send(state);
        } catch (IOException e) {
            log.log("cannot notify systemd: " + e.getMessage());
        }
    }
}
