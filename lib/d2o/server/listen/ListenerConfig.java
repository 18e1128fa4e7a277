package d2o.server.listen;

import static java.util.Objects.requireNonNull;

import d2o.config.ConfigError;
import d2o.core.Host;
import d2o.core.Router;
import d2o.core.Site;
import d2o.tls.ServerNames;
import d2o.tls.ServerTlsOptions;
import d2o.tls.TlsContext;
import io.netty.handler.codec.quic.QuicSslContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What one config says about one endpoint: how its connections begin, and which hosts they reach. */
public final class ListenerConfig {
    /** One way in. There is one for each TLS context, or else a single one without TLS. */
    public record HostGroup(@Nullable TlsContext tls, Router router) {
        /** Whether a connection that came through {@code other} could have come through this one. */
        public boolean admitsClientsOf(HostGroup other) {
            if (tls == null || other.tls == null) return tls == null && other.tls == null;
            return tls.admitsClientsOf(other.tls);
        }
    }

    private record Choice(HostGroup hostGroup, List<Host> hosts) {}

    private final ListenAddress endpoint;
    private final ListenOptions first;
    private final HostGroup defaultHostGroup;
    private final List<Choice> choices = new ArrayList<>();
    private volatile @Nullable ServerNames<HostGroup> hostGroups;
    private volatile @Nullable QuicSslContext quic;

    /** @param declared each {@code listen} for this endpoint with the hosts that it serves, in the config's order */
    ListenerConfig(
            Site site,
            ListenAddress endpoint,
            Map<ListenOptions, List<Host>> declared,
            Function<ServerTlsOptions, TlsContext> contexts) {
        this.endpoint = endpoint;
        this.first = declared.keySet().iterator().next();
        declared.keySet().forEach(this::requireAgreement);
        declared.forEach((listen, hosts) -> {
            Router router = router(site, declared.keySet(), listen);
            List<Host> own = site.settings().get(ListenDirectives.LISTENS).contains(listen) ? List.of() : hosts;
            if (listen.tls() == null) {
                choices.add(new Choice(new HostGroup(null, router), own));
            } else {
                for (ServerTlsOptions options : listen.tls().forHosts(hosts)) {
                    choices.add(new Choice(new HostGroup(contexts.apply(options), router), own));
                }
            }
        });
        this.defaultHostGroup = choices.getFirst().hostGroup();
        takeUpCertificates();
    }

    /** Call it again after a renewal. */
    void takeUpCertificates() {
        if (first.tls() != null && choices.size() > 1) indexNames();
        if (first.quic() == null) return;
        Function<@Nullable String, TlsContext> byName =
                name -> requireNonNull(hostGroup(name).tls());
        TlsContext usual = byName.apply(null);
        quic = hasManyHostGroups() ? usual.quicChoosing(byName) : usual.quic();
    }

    /** The context that begins each QUIC handshake, and hands over to that of the name asked for. */
    public QuicSslContext quic() {
        return requireNonNull(quic);
    }

    private void indexNames() {
        ServerNames<HostGroup> byName = new ServerNames<>(defaultHostGroup);
        for (Choice choice : choices) {
            HostGroup hostGroup = choice.hostGroup();
            choice.hosts().forEach(host -> byName.addHostKey(host.name().host(), hostGroup));
            if (hostGroup.tls() != null)
                hostGroup.tls().certifiedNames().forEach(name -> byName.addCertified(name, hostGroup));
        }
        hostGroups = byName;
    }

    public ListenAddress endpoint() {
        return endpoint;
    }

    /** The first {@code listen} for this endpoint, which sets the options of the socket. */
    public ListenOptions listen() {
        return first;
    }

    /** Whether the host group depends on the name that the client asks for. */
    public boolean hasManyHostGroups() {
        return hostGroups != null;
    }

    public HostGroup hostGroup(@Nullable String serverName) {
        ServerNames<HostGroup> byName = hostGroups;
        return byName == null ? defaultHostGroup : byName.find(serverName);
    }

    /**
     * Routes the requests that follow a handshake under {@code used}. Neither another host's name nor an internal
     * redirect may get a client past a host's demand for a certificate.
     */
    private static Router router(Site site, Set<ListenOptions> declared, ListenOptions used) {
        List<Host> candidates = new ArrayList<>();
        List<Host> everywhere = new ArrayList<>();
        for (Host host : site.hosts()) {
            List<ListenOptions> listens = host.settings().get(ListenDirectives.LISTENS);
            Optional<ListenOptions> here =
                    listens.reversed().stream().filter(declared::contains).findFirst();
            boolean admits = here.map(List::of).orElse(listens).stream().allMatch(own -> isSatisfied(own, used));
            Host reached = admits ? host : host.misdirected();
            if (here.isPresent()) candidates.add(reached);
            everywhere.add(reached);
        }
        return new Router(site, candidates, everywhere);
    }

    private static boolean isSatisfied(ListenOptions own, ListenOptions used) {
        return own.tls() == null || own.tls().isSatisfiedBy(used.tls());
    }

    private void requireAgreement(ListenOptions other) {
        if ((other.tls() == null) != (first.tls() == null)) throw disagreement(other, "ssl");
        if (other.proxyProtocol() != first.proxyProtocol()) throw disagreement(other, "proxy-protocol");
    }

    private ConfigError disagreement(ListenOptions other, String attribute) {
        return other.port()
                .error("%s cannot be used both with and without \"%s\"".formatted(endpoint, attribute))
                .withHint("see also %s:%d"
                        .formatted(
                                first.port().position().file(),
                                first.port().position().line()));
    }
}
