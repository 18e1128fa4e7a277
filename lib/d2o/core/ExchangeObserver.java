package d2o.core;

/** Watches the exchanges of a path. Called on each exchange's loop. */
@FunctionalInterface
public interface ExchangeObserver {
    /** Called before the first handler, by the route that the request starts on. A refused request never starts. */
    default void started(Exchange exchange) {}

    /** Called before a subrequest's first handler. Nothing else is heard of it. */
    default void subrequestStarted(Exchange subrequest) {}

    /** An ended exchange stays readable, so an observer may keep it and finish later. */
    void ended(Exchange exchange);
}
