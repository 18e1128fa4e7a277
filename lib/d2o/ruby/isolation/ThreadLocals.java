package d2o.ruby.isolation;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.ref.Reference;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import org.jruby.RubyEncoding;
import org.jruby.RubyHash;
import org.jruby.RubyRegexp;
import org.jruby.internal.runtime.ThreadService;
import org.jruby.util.Sprintf;
import org.jspecify.annotations.Nullable;

/** Removes the current thread's {@code java.lang.ThreadLocal}s, which the JDK offers no way to list. */
@SuppressWarnings("ReferenceEquality") // Identity is what counts here.
final class ThreadLocals {
    /** Each of these reads one field. */
    private record Getters(MethodHandle plain, MethodHandle inheritable, MethodHandle table) {}

    private static final @Nullable Getters GETTERS = open();

    /** JRuby's scratch buffers, which it writes before it reads, and which are costly to make for each request. */
    private static final Object[] KEPT =
            constantsOf(RubyEncoding.class, RubyHash.class, RubyRegexp.class, Sprintf.class);

    private ThreadLocals() {}

    /** Returns false if this JVM does not allow it. */
    static boolean clear() {
        if (GETTERS == null) return false;
        try {
            Object thread = Thread.currentThread();
            clear(GETTERS, (Object) GETTERS.plain().invokeExact(thread));
            clear(GETTERS, (Object) GETTERS.inheritable().invokeExact(thread));
            return true;
        } catch (Throwable _) {
            return false;
        }
    }

    private static void clear(Getters getters, @Nullable Object map) throws Throwable {
        if (map == null) return;
        List<ThreadLocal<?>> found = null;
        for (Reference<?> entry : (Reference<?>[]) (Object) getters.table().invokeExact(map)) {
            if (entry != null && entry.get() instanceof ThreadLocal<?> local && !isKept(local)) {
                if (found == null) found = new ArrayList<>();
                found.add(local);
            }
        }
        // Not in the loop, since a removal moves other entries.
        if (found != null) found.forEach(ThreadLocal::remove);
    }

    private static boolean isKept(Object local) {
        if (local instanceof ThreadService) return true;
        for (Object kept : KEPT) {
            if (kept == local) return true;
        }
        return false;
    }

    private static Object[] constantsOf(Class<?>... types) {
        List<Object> constants = new ArrayList<>();
        for (Class<?> type : types) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getType() != ThreadLocal.class || !Modifier.isStatic(field.getModifiers())) continue;
                try {
                    field.setAccessible(true);
                    constants.add(field.get(null));
                } catch (IllegalAccessException e) {
                    throw JRubyInternals.unsupported(e.toString());
                }
            }
        }
        return constants.toArray();
    }

    private static @Nullable Getters open() {
        try {
            Field plain = Thread.class.getDeclaredField("threadLocals");
            return new Getters(
                    getter(plain),
                    getter(Thread.class.getDeclaredField("inheritableThreadLocals")),
                    getter(plain.getType().getDeclaredField("table")));
        } catch (ReflectiveOperationException _) {
            return null;
        }
    }

    /** A program that embeds d2o need not open {@code java.lang}, and then only {@code Unsafe} can read the field. */
    private static MethodHandle getter(Field field) throws ReflectiveOperationException {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        if (field.trySetAccessible()) {
            return lookup.unreflectGetter(field).asType(methodType(Object.class, Object.class));
        }
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object unsafe = instance.get(null);
        Object offset = type.getMethod("objectFieldOffset", Field.class).invoke(unsafe, field);
        MethodHandle read = lookup.bind(unsafe, "getObject", methodType(Object.class, Object.class, long.class));
        return MethodHandles.insertArguments(read, 1, offset);
    }
}
