package d2o.core;

import d2o.core.service.Services;
import d2o.core.settings.Settings;
import io.netty.util.AsciiString;
import java.util.List;

/**
 * A compiled config: immutable, and the same whichever front end built it.
 *
 * @param settings those of the global level
 * @param unmatched has no routes: it takes the requests that no host will
 * @param serverName encoded once, as it goes into every response
 */
public record Site(Settings settings, List<Host> hosts, Host unmatched, Services services, AsciiString serverName) {
    public Site(Settings settings, List<Host> hosts, Host unmatched, Services services) {
        this(settings, hosts, unmatched, services, AsciiString.cached(settings.get(CoreSettings.SERVER_NAME)));
    }
}
