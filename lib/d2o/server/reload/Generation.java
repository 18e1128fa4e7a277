package d2o.server.reload;

import d2o.core.Site;
import d2o.loop.Platform;
import d2o.server.listen.ListenerConfigs;

/** One config at work: what a reload replaces. */
public record Generation(Site site, ListenerConfigs listenerConfigs) {
    /** Loads the keys. A failure closes the site's services. */
    public static Generation of(Site site, Platform platform) {
        try {
            return new Generation(site, new ListenerConfigs(site, platform.privileges()));
        } catch (RuntimeException | Error e) {
            site.services().close();
            throw e;
        }
    }

    public void close() {
        try (listenerConfigs) {
            site.services().close();
        }
    }
}
