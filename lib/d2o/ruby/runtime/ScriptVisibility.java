package d2o.ruby.runtime;

import java.util.List;
import java.util.regex.Pattern;
import org.jruby.RubyModule;
import org.jruby.internal.runtime.AbstractIRMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.Visibility;

/**
 * mruby does not enforce {@code private}, and H2O scripts call top-level and private methods with a receiver. So once
 * a handler has loaded, the methods that its author wrote become public. Those of libraries stay as they are.
 */
final class ScriptVisibility {
    private static final Pattern LIBRARY = Pattern.compile("^uri:|^<|^\\(|/gems/|/vendor_ruby/|/share/h2o/");
    private static final Pattern ALWAYS_PRIVATE =
            Pattern.compile("initialize(_copy|_clone|_dup)?|respond_to_missing\\?");

    private ScriptVisibility() {}

    static void openPrivateMethods(ThreadContext context) {
        context.runtime.eachModule(ScriptVisibility::open);
        context.runtime.getBasicObject().subclasses(true).forEach(ScriptVisibility::open);
    }

    private static void open(RubyModule module) {
        for (String name : List.copyOf(module.getMethods().keySet())) {
            if (isTheirs(module, name)) module.exportMethod(name, Visibility.PUBLIC);
        }
    }

    private static boolean isTheirs(RubyModule module, String name) {
        return module.getMethods().get(name) instanceof AbstractIRMethod method
                && !method.getVisibility().isPublic()
                && !module.isFrozen()
                && !LIBRARY.matcher(method.getFile()).find()
                && !ALWAYS_PRIVATE.matcher(name).matches();
    }
}
