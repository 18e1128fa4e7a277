package d2o.server.listen;

import d2o.config.Node;
import d2o.core.Host;
import d2o.core.Router;
import d2o.core.Site;
import java.util.List;
import java.util.Optional;

/** How a config routes the requests that reach a port, for the commands that open none. */
public final class PortRouting {
    private PortRouting() {}

    /** If no host listens on the port, as behind a balancer, all of them are candidates. */
    public static Router router(Site site, int port) {
        List<Host> listening = site.hosts().stream()
                .filter(host -> listenOf(host, port).isPresent())
                .toList();
        return new Router(site, listening.isEmpty() ? site.hosts() : listening);
    }

    /** Where the config has the host listen on this port. */
    public static Optional<Node> listenOf(Host host, int port) {
        return host.settings().get(ListenDirectives.LISTENS).stream()
                .filter(listen -> listen.socketFile() == null && listen.portNumber() == port)
                .map(ListenOptions::port)
                .findFirst();
    }
}
