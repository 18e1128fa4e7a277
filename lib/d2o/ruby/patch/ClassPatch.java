package d2o.ruby.patch;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import d2o.loop.Carriers;
import d2o.ruby.isolation.Redefinition;
import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.MethodModel;
import java.lang.constant.ClassDesc;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jruby.runtime.Constants;

/** Edits that make JRuby call a class of ours. They change only the bodies of methods, so loaded classes can take them. */
public final class ClassPatch {
    /** Replaces the instructions that {@code at} accepts, of which there must be some. */
    public record Edit(
            ClassDesc owner,
            Predicate<MethodModel> in,
            Predicate<CodeElement> at,
            BiConsumer<CodeBuilder, CodeElement> replacement) {}

    private final ClassDesc hooks;
    private final List<Edit> edits;
    private boolean installed;

    /** @param hooks the class that the edits call. No class may be edited by two patches. */
    public ClassPatch(ClassDesc hooks, Edit... edits) {
        this.hooks = hooks;
        this.edits = List.of(edits);
    }

    public static Predicate<MethodModel> method(String name, int parameters) {
        return method -> method.methodName().equalsString(name)
                && method.methodTypeSymbol().parameterCount() == parameters;
    }

    /**
     * Best called before any class of JRuby is used. It does nothing where JRuby's class loader cannot see ours, or
     * in a JVM without d2o's flags, which would need an agent for it.
     */
    public synchronized void install() {
        if (installed) return;
        try {
            boolean shipped = new String(original(edits.getLast().owner()), ISO_8859_1).contains(hooks.displayName());
            if (!shipped
                    && Carriers.areAvailable()
                    && Constants.class.getClassLoader().getResource(fileOf(hooks)) != null) {
                Redefinition.defineOrReplace(patchedClasses());
            }
        } catch (IOException e) {
            throw new IllegalStateException("cannot adapt JRuby for " + hooks.displayName(), e);
        }
        installed = true;
    }

    /** Writes the changed classes into a folder, for the launcher's jar, which comes before JRuby's. */
    public void writeTo(Path classes) throws IOException {
        for (Map.Entry<String, byte[]> patched : patchedClasses().entrySet()) {
            Path file = classes.resolve(fileOf(ClassDesc.of(patched.getKey())));
            Files.createDirectories(file.getParent());
            Files.write(file, patched.getValue());
        }
    }

    private Map<String, byte[]> patchedClasses() throws IOException {
        Map<String, byte[]> classes = new LinkedHashMap<>();
        for (Edit edit : edits) {
            String name = edit.owner().packageName() + "." + edit.owner().displayName();
            classes.put(name, apply(edit, classes.containsKey(name) ? classes.get(name) : original(edit.owner())));
        }
        return classes;
    }

    private byte[] apply(Edit edit, byte[] bytes) {
        ClassFile files = ClassFile.of(ClassFile.ClassHierarchyResolverOption.of(
                ClassHierarchyResolver.ofResourceParsing(Constants.class.getClassLoader())));
        AtomicBoolean found = new AtomicBoolean();
        byte[] patched = files.transformClass(
                files.parse(bytes), ClassTransform.transformingMethodBodies(edit.in(), (code, element) -> {
                    if (edit.at().test(element)) {
                        found.set(true);
                        edit.replacement().accept(code, element);
                    } else {
                        code.with(element);
                    }
                }));
        if (found.get()) return patched;
        throw new IllegalStateException("cannot adapt %s of JRuby %s: edit %d for %s does not fit"
                .formatted(
                        edit.owner().displayName(), Constants.VERSION, edits.indexOf(edit) + 1, hooks.displayName()));
    }

    private static byte[] original(ClassDesc type) throws IOException {
        try (InputStream in = requireNonNull(Constants.class.getResourceAsStream("/" + fileOf(type)))) {
            return in.readAllBytes();
        }
    }

    private static String fileOf(ClassDesc type) {
        return type.packageName().replace('.', '/') + "/" + type.displayName() + ".class";
    }
}
