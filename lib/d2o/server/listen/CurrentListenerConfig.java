package d2o.server.listen;

/** The listener config that a listener leads to now. The listener outlasts reloads, each of which gives it another. */
public final class CurrentListenerConfig {
    private volatile ListenerConfig listenerConfig;
    private volatile boolean retired;

    public CurrentListenerConfig(ListenerConfig listenerConfig) {
        this.listenerConfig = listenerConfig;
    }

    /** That of the config in force, or of the last one that listened here. */
    public ListenerConfig listenerConfig() {
        return listenerConfig;
    }

    public void switchTo(ListenerConfig next) {
        listenerConfig = next;
    }

    /** The config in force no longer listens here. */
    public void retire() {
        retired = true;
    }

    public boolean isRetired() {
        return retired;
    }
}
