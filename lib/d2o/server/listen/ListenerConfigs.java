package d2o.server.listen;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import d2o.config.ConfigError;
import d2o.core.Host;
import d2o.core.Site;
import d2o.loop.ErrorLog;
import d2o.os.PrivilegedAction;
import d2o.os.Privileges;
import d2o.tls.Identity;
import d2o.tls.ServerTlsOptions;
import d2o.tls.TlsContext;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** All the listener configs of one config, with their keys and certificates loaded. Making them opens no socket. */
public final class ListenerConfigs implements AutoCloseable {
    private final Map<ServerTlsOptions, TlsContext> contexts = new HashMap<>();
    private final List<ListenerConfig> all = new ArrayList<>();
    private final Privileges privileges;

    public ListenerConfigs(Site site, Privileges privileges) {
        this.privileges = privileges;
        try {
            byEndpoint(site)
                    .forEach((endpoint, declared) ->
                            all.add(new ListenerConfig(site, endpoint, declared, this::context)));
        } catch (ConfigError e) {
            close();
            throw e.in("listen");
        }
    }

    /** In the config's order, those of the global level first. */
    public List<ListenerConfig> all() {
        return all;
    }

    public static List<PrivilegedAction> sockets(Site site) {
        return byEndpoint(site).entrySet().stream()
                .filter(each -> !(each.getKey() instanceof ListenAddress.Udp))
                .map(each -> each.getKey()
                        .privilegedAction(each.getValue().keySet().iterator().next(), site.settings()))
                .toList();
    }

    public synchronized void renewCertificates(ErrorLog log) {
        boolean renewed = false;
        for (TlsContext context : contexts.values()) renewed |= context.renew(log);
        if (renewed) all.forEach(ListenerConfig::takeUpCertificates);
    }

    public synchronized List<Identity> identities() {
        return contexts.values().stream()
                .flatMap(context -> context.identities().stream())
                .toList();
    }

    public boolean usesTls() {
        return !contexts.isEmpty();
    }

    public boolean usesFallbackTls() {
        return contexts.values().stream().anyMatch(TlsContext::isFallback);
    }

    @Override
    public synchronized void close() {
        contexts.values().forEach(TlsContext::close);
        contexts.clear();
    }

    private TlsContext context(ServerTlsOptions options) {
        return contexts.computeIfAbsent(options, _ -> new TlsContext(options, privileges));
    }

    private static Map<ListenAddress, Map<ListenOptions, List<Host>>> byEndpoint(Site site) {
        Map<ListenAddress, Map<ListenOptions, List<Host>>> grouped = new LinkedHashMap<>();
        Map<ListenOptions, List<Host>> hostsByListen = hostsByListen(site);
        Map<ListenOptions, List<ListenAddress>> endpoints = new HashMap<>();
        int onPortZero = 0;
        for (ListenOptions listen : hostsByListen.keySet()) {
            endpoints.put(listen, ListenAddress.of(listen, onPortZero));
            if (listen.socketFile() == null && listen.portNumber() == 0) onPortZero++;
        }
        Set<ListenAddress> all =
                endpoints.values().stream().flatMap(List::stream).collect(toSet());
        hostsByListen.forEach((listen, hosts) -> {
            requireNonNull(endpoints.get(listen)).stream()
                    .flatMap(endpoint -> endpoint.beside(all).stream())
                    .forEach(endpoint -> grouped.computeIfAbsent(endpoint, _ -> new LinkedHashMap<>())
                            .put(listen, hosts));
        });
        return grouped;
    }

    private static Map<ListenOptions, List<Host>> hostsByListen(Site site) {
        Map<ListenOptions, List<Host>> hosts = new LinkedHashMap<>();
        site.settings().get(ListenDirectives.LISTENS).forEach(listen -> hosts.put(listen, new ArrayList<>()));
        for (Host host : site.hosts()) {
            List<ListenOptions> listens = host.settings().get(ListenDirectives.LISTENS);
            if (listens.isEmpty()) {
                throw new ConfigError(null, "the host \"" + host.name() + "\" listens nowhere")
                        .withHint("add a line such as \"listen: 8080\" to it, or at the top level");
            }
            listens.forEach(listen ->
                    hosts.computeIfAbsent(listen, _ -> new ArrayList<>()).add(host));
        }
        return hosts;
    }
}
