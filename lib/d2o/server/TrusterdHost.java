package d2o.server;

import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.handler.file.FileSender;
import d2o.log.LogFile;
import d2o.log.LogTarget;
import d2o.loop.ErrorLog;
import d2o.ruby.trusterd.HostServices;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntConsumer;

/** The server, files and logs, as a Trusterd program gets them. It leaves the process alone. */
public class TrusterdHost implements HostServices {
    private final ErrorLog log;

    public TrusterdHost(ErrorLog log) {
        this.log = log;
    }

    /** The port of a server that has one TCP listener. */
    protected static int port(Server server) {
        return ((InetSocketAddress) server.addresses().getFirst()).getPort();
    }

    @Override
    public final List<Feature> features() {
        return Features.ALL;
    }

    @Override
    public final BiConsumer<Exchange, String> fileSender(Scope scope) {
        return new FileSender(scope, true)::sendMapped;
    }

    @Override
    public final Log accessLog(Node target) {
        LogFile file = new LogFile(new LogTarget(target, "setup_access_log"));
        return new Log(file, file::write);
    }

    @Override
    public void serve(Scope global, Runnable stop, IntConsumer whileServing) {
        try (Server server = Server.start(global, log)) {
            whileServing.accept(port(server));
        }
    }

    @Override
    public void detach() {
        log.log("warning: daemon is ignored: only bin/trusterd changes its process");
    }
}
