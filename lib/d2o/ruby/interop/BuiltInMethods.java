package d2o.ruby.interop;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jruby.RubyModule;
import org.jruby.internal.runtime.methods.AliasMethod;
import org.jruby.internal.runtime.methods.DynamicMethod;
import org.jruby.runtime.PositionAware;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * Finds and replaces JRuby's own methods. In a JRuby program that embeds d2o, a library may have been there first, and
 * have moved the method to an alias that its own version calls. Then the alias is what must change.
 */
public final class BuiltInMethods {
    private BuiltInMethods() {}

    /** The methods that the module itself defines, without those of modules that are prepended to it. */
    public static Map<String, DynamicMethod> definedBy(RubyModule module) {
        return module.getMethodLocation().getMethods();
    }

    /** Where the built-in method of this name is now: under its name, or under a library's aliases. */
    public static List<String> namesOf(Map<String, DynamicMethod> methods, String name) {
        if (!isWrittenInRuby(methods.get(name))) return List.of(name);
        List<String> aliases = methods.entrySet().stream()
                .filter(entry -> entry.getValue() instanceof AliasMethod alias
                        && alias.getOldName().equals(name)
                        && !isWrittenInRuby(alias))
                .map(Map.Entry::getKey)
                .toList();
        return aliases.isEmpty() ? List.of(name) : aliases;
    }

    /** As {@link RubyModule#defineMethods}, but keeps what libraries have put around the methods that it replaces. */
    public static void redefine(ThreadContext context, RubyModule module, Class<?> replacements) {
        RubyModule singleton = module.singletonClass(context);
        Map<String, DynamicMethod> ofInstances = new HashMap<>(definedBy(module));
        Map<String, DynamicMethod> ofSingleton = new HashMap<>(definedBy(singleton));
        module.defineMethods(context, replacements);
        restoreWrappers(context, module, ofInstances);
        restoreWrappers(context, singleton, ofSingleton);
    }

    private static void restoreWrappers(ThreadContext context, RubyModule module, Map<String, DynamicMethod> before) {
        before.forEach((name, former) -> {
            DynamicMethod replacement = definedBy(module).get(name);
            if (former.equals(replacement) || !isWrittenInRuby(former)) return;
            module.addMethod(context, name, former);
            for (String place : namesOf(before, name)) module.addMethod(context, place, replacement);
        });
    }

    private static boolean isWrittenInRuby(@Nullable DynamicMethod method) {
        return method != null && method.getRealMethod() instanceof PositionAware;
    }
}
