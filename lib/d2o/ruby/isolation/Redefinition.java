package d2o.ruby.isolation;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.lang.management.ManagementFactory;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import javax.management.JMException;
import javax.management.JMRuntimeException;
import javax.management.ObjectName;
import org.jruby.runtime.Constants;
import org.jspecify.annotations.Nullable;

/** Replaces a class that is loaded already, as when a JRuby program embeds d2o. Only an agent may, so it loads one. */
public final class Redefinition {
    private Redefinition() {}

    /** The system class loader loads this, so it must need no other class of ours. */
    public static final class Agent {
        private static volatile @Nullable Instrumentation given;

        private Agent() {}

        public static void agentmain(String options, Instrumentation instrumentation) {
            given = instrumentation;
        }

        public static @Nullable Instrumentation take() {
            Instrumentation taken = given;
            given = null;
            return taken;
        }
    }

    /** Puts classes, by their names, in the place of JRuby's own. Only those that are loaded already take the agent. */
    public static void defineOrReplace(Map<String, byte[]> classes) throws IOException {
        ClassLoader loader = Constants.class.getClassLoader();
        List<ClassDefinition> loaded = new ArrayList<>();
        try {
            for (Map.Entry<String, byte[]> each : classes.entrySet()) {
                if (tryToDefine(loader, each.getKey(), each.getValue())) continue;
                loaded.add(new ClassDefinition(Class.forName(each.getKey(), false, loader), each.getValue()));
            }
        } catch (ReflectiveOperationException e) {
            throw JRubyInternals.unsupported(e.toString());
        }
        if (!loaded.isEmpty()) replace(loaded.toArray(ClassDefinition[]::new));
    }

    /** A {@code Lookup} would also link the class, which loads the originals of the others. */
    private static boolean tryToDefine(ClassLoader loader, String name, byte[] bytes)
            throws ReflectiveOperationException {
        Method define =
                ClassLoader.class.getDeclaredMethod("defineClass", String.class, byte[].class, int.class, int.class);
        define.setAccessible(true);
        try {
            define.invoke(loader, name, bytes, 0, bytes.length);
            return true;
        } catch (InvocationTargetException e) {
            if (e.getCause() == null || e.getCause().getClass() != LinkageError.class) throw e;
            return false;
        }
    }

    static void replace(ClassDefinition... classes) throws IOException {
        Path jar = Files.createTempFile("d2o-agent", ".jar");
        try {
            writeAgent(jar);
            loadAgent(jar).redefineClasses(classes);
        } catch (JMException | JMRuntimeException | ReflectiveOperationException | UnmodifiableClassException e) {
            throw JRubyInternals.unsupported("JRuby was running before d2o, and the JVM refused the agent that adapts "
                    + "it; start Java with -XX:+EnableDynamicAgentLoading (" + e + ")");
        } finally {
            Files.delete(jar);
        }
    }

    private static void writeAgent(Path jar) throws IOException {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().putValue("Agent-Class", Agent.class.getName());
        manifest.getMainAttributes().putValue("Can-Redefine-Classes", "true");
        String file = Agent.class.getName().replace('.', '/') + ".class";
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest);
                InputStream in = requireNonNull(Agent.class.getResourceAsStream("/" + file))) {
            out.putNextEntry(new JarEntry(file));
            in.transferTo(out);
        }
    }

    /** A JVM may not attach to itself, but it may run its own diagnostic commands. */
    private static Instrumentation loadAgent(Path jar) throws JMException, ReflectiveOperationException {
        Object answer = ManagementFactory.getPlatformMBeanServer()
                .invoke(
                        new ObjectName("com.sun.management:type=DiagnosticCommand"),
                        "jvmtiAgentLoad",
                        new Object[] {new String[] {"\"" + jar + "\""}},
                        new String[] {String[].class.getName()});
        Class<?> agent = Class.forName(Agent.class.getName(), true, ClassLoader.getSystemClassLoader());
        if (agent.getMethod("take").invoke(null) instanceof Instrumentation instrumentation) return instrumentation;
        throw new JMException(String.valueOf(answer).strip());
    }
}
