package d2o.server.connection;

import d2o.core.Router;
import d2o.core.Site;
import d2o.server.listen.CurrentListenerConfig;
import d2o.server.listen.ListenerConfig;
import d2o.server.listen.ListenerConfig.HostGroup;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** One connection's way into a config: the host group that its requests take. Confined to the connection's loop. */
public final class ConnectionRouting {
    private final CurrentListenerConfig currentConfig;
    private ListenerConfig listenerConfig;
    private HostGroup hostGroup;
    private @Nullable String serverName;

    public ConnectionRouting(CurrentListenerConfig currentConfig) {
        this.currentConfig = currentConfig;
        this.listenerConfig = currentConfig.listenerConfig();
        this.hostGroup = listenerConfig.hostGroup(null);
    }

    public ListenerConfig listenerConfig() {
        return listenerConfig;
    }

    HostGroup hostGroup() {
        return hostGroup;
    }

    public Router router() {
        return hostGroup.router();
    }

    /** Only the first name counts, since the handshake took place at its host group. */
    public void chooseHostGroup(@Nullable String name) {
        if (name == null || serverName != null) return;
        serverName = name.toLowerCase(Locale.ROOT);
        hostGroup = listenerConfig.hostGroup(serverName);
    }

    @SuppressWarnings("ReferenceEquality") // A site is only ever the same as itself.
    boolean leadsTo(Site site) {
        return router().site() == site;
    }

    /** Moves to the config in force, unless that would not have let this client in. */
    boolean tryToFollow() {
        if (currentConfig.isRetired()) return false;
        ListenerConfig next = currentConfig.listenerConfig();
        if (next.equals(listenerConfig)) return true;
        HostGroup nextHostGroup = next.hostGroup(serverName);
        if (!nextHostGroup.admitsClientsOf(hostGroup)) return false;
        listenerConfig = next;
        hostGroup = nextHostGroup;
        return true;
    }
}
