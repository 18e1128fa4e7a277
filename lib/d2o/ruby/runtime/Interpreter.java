package d2o.ruby.runtime;

import d2o.os.Installation;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.isolation.FramePatch;
import d2o.ruby.isolation.MatchState;
import d2o.ruby.rack.RackBridge;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jruby.Ruby;
import org.jruby.RubyArray;
import org.jruby.RubyInstanceConfig;
import org.jruby.RubyString;
import org.jruby.RubyThread;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;

/** One JRuby runtime, with its Fibers and its Rack bridge. */
record Interpreter(Ruby runtime, FiberPool fibers, RackBridge bridge) {
    private static final String JAR = "uri:classloader:";
    static final String OWN_RUBY = JAR + "/ruby";

    Interpreter {
        FramePatch.install(); // The runtime may be that of a JRuby program which embeds d2o.
        MatchState.verify(runtime.getCurrentContext());
    }

    /** A runtime with nothing of ours loaded yet. RubyGems is left for the first {@code require} that needs it. */
    static Ruby newRuntime() {
        JRubyPatches.install();
        RubyInstanceConfig config = new RubyInstanceConfig();
        config.setLoader(Interpreter.class.getClassLoader());
        config.setDisableGems(true);
        config.setInput(InputStream.nullInputStream());
        config.setExternalEncoding("UTF-8");
        config.setLoadPaths(List.of(OWN_RUBY));
        Ruby runtime = Ruby.newInstance(config);
        StandardChannel.install(runtime);
        addHandlerLibraries(runtime);
        return runtime;
    }

    static void addHandlerLibraries(Ruby runtime) {
        // A project's own library comes before a bundled one of the same name.
        runtime.getLoadService().addPaths("lib");
        // H2O_ROOT may name an H2O installation, whose libraries are for mruby; ours come first.
        Stream.of(Installation.home(), Installation.root())
                .map(root -> rootOrJar(root) + "/share/h2o/mruby")
                .distinct()
                .forEach(runtime.getLoadService()::addPaths);
        runtime.getLoadService().addPaths(".");
        runtime.getGlobalVariables().set("$H2O_ROOT", runtime.newString(rootOrJar(Installation.root())));
    }

    /** The jar holds a copy of the libraries: for a program that embeds d2o, and for a user who cannot enter its folder. */
    private static String rootOrJar(Path root) {
        boolean named = System.getProperty("d2o.home") != null || !root.equals(Installation.home());
        boolean locked = root.equals(Installation.home()) && !Files.isExecutable(root);
        return named && !locked ? root.toString() : JAR;
    }

    /** What scripts have required so far, but for the jar's own files. */
    List<Path> requiredFiles() {
        RubyArray<?> features = (RubyArray<?>) runtime.getLoadService().getLoadedFeatures();
        return Arrays.stream(features.toJavaArrayMaybeUnsafe())
                .filter(RubyString.class::isInstance)
                .map(Object::toString)
                .filter(name -> name.startsWith("/") && name.indexOf(0) < 0)
                .map(Path::of)
                .toList();
    }

    void close() {
        fibers.close();
        // JRuby closes every IO before it kills the threads, and each that waits on one would print a backtrace.
        runtime.pushPostExitFunction(Interpreter::endThreads);
        runtime.tearDown(false);
        leaveThisThread();
    }

    private static int endThreads(ThreadContext context) {
        for (RubyThread thread : context.runtime.getThreadService().getActiveRubyThreads()) {
            if (thread.equals(context.getThread()) || thread.isAdopted()) continue;
            try {
                thread.kill();
                // One that is deaf to this may still end when its IO is closed.
                thread.callMethod(context, "join", context.runtime.newFixnum(1));
            } catch (RaiseException _) {
                // It has reported its own failure.
            }
        }
        return 0;
    }

    /** A thread that has called into a runtime holds it softly, which would keep every old one until memory ran low. */
    void leaveThisThread() {
        runtime.getThreadService().remove();
    }
}
