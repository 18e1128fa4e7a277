package d2o.server.reload;

import d2o.core.Site;
import d2o.loop.Platform;
import d2o.server.listen.ListenerConfigs;
import d2o.tls.CertificateExpiry;

/** One config at work: what a reload replaces. */
public record Generation(Site site, ListenerConfigs listenerConfigs) {
    /** Loads the keys. A failure closes the site's services. */
    public static Generation of(Site site, Platform platform) {
        try {
            ListenerConfigs listenerConfigs = new ListenerConfigs(site, platform.privileges());
            if (listenerConfigs.usesTls()) site.services().add(new CertificateExpiry(listenerConfigs::identities));
            return new Generation(site, listenerConfigs);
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
