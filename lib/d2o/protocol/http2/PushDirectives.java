package d2o.protocol.http2;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.core.response.Preloads;
import d2o.core.settings.Setting;
import java.util.Optional;

/** The directives of server push, and of what goes first. */
public final class PushDirectives {
    static final Setting<Boolean> PUSH_PRELOAD = Setting.withDefault(true);
    static final Setting<Boolean> ALLOW_CROSS_ORIGIN = Setting.withDefault(false);
    static final Setting<Optional<Casper.Options>> CASPER = Setting.withDefault(Optional.empty());
    static final Setting<Boolean> REPRIORITIZE = Setting.withDefault(true);

    public static final Feature FEATURE = Feature.of(
            "Push and early hints",
            Directive.named("http2-push-preload")
                    .at(Level.GLOBAL, Level.HOST)
                    .doc("Pushes what a handler's `link` headers name with `rel=preload`. Default: ON.")
                    .example("http2-push-preload: OFF")
                    .sets(PUSH_PRELOAD, Node::flag),
            Directive.named("preload-early-hints")
                    .at(Level.GLOBAL, Level.HOST, Level.PATH)
                    .doc("Sends those links in a 103 response to a client that takes no pushes, as far as"
                            + " `send-informational` allows. Default: OFF.")
                    .example("preload-early-hints: ON")
                    .sets(Preloads.EARLY_HINTS, Node::flag),
            Directive.named("http2-allow-cross-origin-push")
                    .at(Level.GLOBAL, Level.PATH)
                    .doc("Also pushes links whose scheme or authority is not the request's. Default: OFF.")
                    .example("http2-allow-cross-origin-push: ON")
                    .sets(ALLOW_CROSS_ORIGIN, Node::flag),
            Directive.named("http2-casper")
                    .at(Level.GLOBAL, Level.HOST)
                    .doc("Keeps a fingerprint of the client's cache in a cookie, and does not push what is in it."
                            + " Give a flag, or a mapping of `capacity-bits` (0 to 15, default 13) and"
                            + " `tracking-types` (`blocking-assets`, the default, or `all`). Default: OFF.")
                    .example("http2-casper: {capacity-bits: 14, tracking-types: all}")
                    .sets(CASPER, Casper.Options::parse),
            Directive.named("http2-reprioritize-blocking-assets")
                    .at(Level.GLOBAL, Level.HOST)
                    .doc("Sends types whose priority is `highest`, such as CSS and JavaScript, ahead of other"
                            + " responses, unless the client builds a priority tree of its own. Default: ON.")
                    .example("http2-reprioritize-blocking-assets: OFF")
                    .sets(REPRIORITIZE, Node::flag));

    private PushDirectives() {}
}
