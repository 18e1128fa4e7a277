package d2o.ruby.runtime;

import d2o.config.HandlerChain.Entry;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Handler;
import java.util.List;
import org.jruby.runtime.Helpers;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** Finds access rules and checks of passwords or tokens that stand where they cannot do their job. */
final class AccessRuleCheck {
    /** What an app is, by the names that {@code H2O::Guard.kind_of_app} gives. */
    enum Kind {
        NONE(""),
        ACCESS_RULES("this acl"),
        PASSWORD_CHECK("this password check"),
        LOGIN_CHECK("this login check");

        private final String description;

        Kind(String description) {
            this.description = description;
        }

        static Kind of(ThreadContext context, IRubyObject app) {
            IRubyObject guard = context.runtime.getClassFromPath("H2O::Guard");
            return valueOf(Helpers.invoke(context, guard, "kind_of_app", app).asJavaString());
        }
    }

    private AccessRuleCheck() {}

    /** Throws a {@code ConfigError} if the guard protects nothing, and warns if it misses part of its path. */
    static void check(Kind kind, Handler guard, Scope path) {
        List<Entry> chain = path.chain().entries();
        int index = chain.stream().map(Entry::handler).toList().indexOf(guard);
        if (kind == Kind.NONE || index < 0) return;
        Node key = chain.get(index).key();
        String what = kind.description;
        boolean isLast = path.endsWith(guard);
        // A script before it may be another guard, or only add headers.
        Entry unguarded = chain.subList(0, index).stream()
                .filter(entry -> !(entry.handler() instanceof RubyHandler))
                .findFirst()
                .orElse(null);
        if (unguarded != null) {
            String name = unguarded.nameSeenFrom(key);
            String reason = what + " does not protect " + name + ", which answers before it";
            if (isLast)
                throw key.error(reason).withHint("move it above " + name).in(key.text());
            // Public files in front of a private backend are written just like this.
            path.notice(key, "warning: " + reason + "; move it above that, unless all of it is public");
        } else if (isLast && kind != Kind.ACCESS_RULES) {
            throw key.error(what + " has nothing after it to protect, so whoever logs in gets a 404")
                    .withHint("put the handler that serves this path, such as file.dir, below it")
                    .in(key.text());
        }
    }
}
