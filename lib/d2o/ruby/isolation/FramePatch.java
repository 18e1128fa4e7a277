package d2o.ruby.isolation;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeModel;
import java.lang.classfile.Label;
import java.lang.classfile.MethodModel;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.instrument.ClassDefinition;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.jruby.runtime.Frame;
import org.jruby.runtime.Visibility;
import org.jruby.runtime.builtin.IRubyObject;

/**
 * JRuby keeps {@code $~} and {@code $_} in the {@code Frame} where a block was written, which all calls of the block
 * share. This changes that class so that a frame which a block has captured asks {@link MatchState} instead.
 *
 * <p>Only the bodies of methods change, so a class that is loaded already can still be replaced. The hooks are fields
 * of a class beside {@code Frame}, because JRuby's class loader may not see ours. They are null until d2o starts.
 */
public final class FramePatch {
    private static final ClassDesc FRAME = ClassDesc.of("org.jruby.runtime.Frame");
    private static final ClassDesc HOOKS = ClassDesc.of("org.jruby.runtime.D2oFrameHooks");
    private static final ClassDesc HOOK = ClassDesc.of("java.util.function.BiFunction");
    private static final ClassDesc VALUE = ClassDesc.of("org.jruby.runtime.builtin.IRubyObject");
    private static final List<String> FIELDS = List.of("backRef", "lastLine");
    private static final List<String> ACCESSORS = List.of("getBackRef", "setBackRef", "getLastLine", "setLastLine");
    private static final List<String> CLEARERS = List.of("clear", "clearFrameForBackref");

    private static boolean installed;

    private FramePatch() {}

    /** Best called before the first runtime is made. Throws if JRuby is not as expected, or cannot be changed. */
    public static synchronized void install() {
        if (installed) return;
        try {
            MethodHandles.Lookup runtime = MethodHandles.privateLookupIn(Visibility.class, MethodHandles.lookup());
            byte[] original = original();
            boolean shipped = isPatched(original);
            byte[] patched = shipped ? original : patch(original);
            Class<?> hooks = hooksClass(runtime);
            boolean inPlace = shipped || tryToDefine(runtime, patched);
            connect(hooks);
            if (!inPlace) Redefinition.replace(new ClassDefinition(Frame.class, patched));
        } catch (IOException | ReflectiveOperationException e) {
            throw JRubyInternals.unsupported(e.toString());
        }
        installed = true;
    }

    /**
     * Writes the changed classes into a folder, for the launcher's jar, which comes before JRuby's. The JVM cannot make
     * an ahead-of-time cache if {@code Frame} is defined at run time.
     */
    public static void writeTo(Path classes) throws IOException {
        byte[] patched = patch(original());
        Path folder = Files.createDirectories(
                Path.of(classes.toString(), FRAME.packageName().split("\\.", -1)));
        Files.write(folder.resolve(FRAME.displayName() + ".class"), patched);
        Files.write(folder.resolve(HOOKS.displayName() + ".class"), hooks());
    }

    static byte[] original() throws IOException {
        try (InputStream in = requireNonNull(Visibility.class.getResourceAsStream("Frame.class"))) {
            return in.readAllBytes();
        }
    }

    static byte[] patch(byte[] original) {
        ClassModel frame = ClassFile.of().parse(original);
        Set<String> users = frame.methods().stream()
                .filter(FramePatch::usesFields)
                .map(method -> method.methodName().stringValue())
                .collect(toSet());
        if (!users.equals(Stream.concat(ACCESSORS.stream(), CLEARERS.stream()).collect(toSet()))) {
            throw JRubyInternals.unsupported("its Frame keeps $~ and $_ in another way, in " + users);
        }
        return ClassFile.of().transformClass(frame, (type, member) -> {
            if (member instanceof MethodModel method
                    && needsRewriting(method.methodName().stringValue())) {
                type.withMethodBody(
                        method.methodName(), method.methodType(), method.flags().flagsMask(), code -> {
                            rewrite(
                                    method.methodName().stringValue(),
                                    method.code().orElseThrow(),
                                    code);
                        });
            } else {
                type.with(member);
            }
        });
    }

    private static boolean usesFields(MethodModel method) {
        return method.code().stream()
                .flatMap(CodeModel::elementStream)
                .anyMatch(element -> element instanceof FieldInstruction access
                        && FIELDS.contains(access.name().stringValue()));
    }

    private static boolean isPatched(byte[] frame) {
        return new String(frame, ISO_8859_1).contains(HOOKS.displayName());
    }

    private static boolean needsRewriting(String method) {
        return ACCESSORS.contains(method)
                || List.of("capture", "setVisibility", "clearFrameForBackref").contains(method);
    }

    private static void rewrite(String method, CodeModel body, CodeBuilder code) {
        if (ACCESSORS.contains(method)) askHookIfCaptured(method, code);
        if (method.equals("capture")) claimEarlierValues(code);
        // JRuby leaves $_ in a frame that it will use again.
        if (method.equals("clearFrameForBackref")) code.aload(0).aconst_null().putfield(FRAME, "lastLine", VALUE);
        // A block calls this on its frame as it starts. That of define_method is a copy which nothing has marked.
        if (method.equals("setVisibility")) {
            code.aload(0)
                    .invokevirtual(FRAME, "capture", MethodTypeDesc.of(FRAME))
                    .pop();
        }
        body.forEach(code);
    }

    /** {@code if (captured && hook != null) return hook.apply(this, argument);} */
    private static void askHookIfCaptured(String accessor, CodeBuilder code) {
        Label plain = code.newLabel();
        code.aload(0).getfield(FRAME, "captured", CD_boolean).ifeq(plain);
        code.getstatic(HOOKS, accessor, HOOK).ifnull(plain);
        code.getstatic(HOOKS, accessor, HOOK).aload(0).aload(1);
        apply(code).checkcast(VALUE).areturn().labelBinding(plain);
    }

    /** {@code if (field != null && !captured && hook != null) field = hook.apply(this, field);} for each field. */
    private static void claimEarlierValues(CodeBuilder code) {
        for (String field : FIELDS) {
            Label done = code.newLabel();
            code.aload(0).getfield(FRAME, field, VALUE).ifnull(done);
            code.aload(0).getfield(FRAME, "captured", CD_boolean).ifne(done);
            code.getstatic(HOOKS, "claim", HOOK).ifnull(done);
            code.aload(0).getstatic(HOOKS, "claim", HOOK).aload(0).aload(0).getfield(FRAME, field, VALUE);
            apply(code).checkcast(VALUE).putfield(FRAME, field, VALUE).labelBinding(done);
        }
    }

    private static CodeBuilder apply(CodeBuilder code) {
        return code.invokeinterface(HOOK, "apply", MethodTypeDesc.of(CD_Object, CD_Object, CD_Object));
    }

    private static Class<?> hooksClass(MethodHandles.Lookup runtime) throws IllegalAccessException {
        try {
            return runtime.findClass(HOOKS.packageName() + "." + HOOKS.displayName());
        } catch (ClassNotFoundException _) {
            return runtime.defineClass(hooks());
        }
    }

    private static byte[] hooks() {
        return ClassFile.of()
                .build(
                        HOOKS,
                        type -> Stream.concat(ACCESSORS.stream(), Stream.of("claim"))
                                .forEach(hook ->
                                        type.withField(hook, HOOK, ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC)));
    }

    /** False if the class is loaded already. */
    private static boolean tryToDefine(MethodHandles.Lookup runtime, byte[] patched) throws IllegalAccessException {
        try {
            runtime.defineClass(patched);
            return true;
        } catch (LinkageError e) {
            if (e.getClass() != LinkageError.class) throw e;
            return false;
        }
    }

    /** This loads {@code Frame}. */
    private static void connect(Class<?> hooks) throws ReflectiveOperationException {
        connect(hooks, "getBackRef", (frame, nil) -> MatchState.get(frame, FrameVariable.LAST_MATCH, nil));
        connect(hooks, "setBackRef", (frame, value) -> MatchState.set(frame, FrameVariable.LAST_MATCH, value));
        connect(hooks, "getLastLine", (frame, nil) -> MatchState.get(frame, FrameVariable.LAST_LINE, nil));
        connect(hooks, "setLastLine", (frame, value) -> MatchState.set(frame, FrameVariable.LAST_LINE, value));
        connect(hooks, "claim", (_, value) -> MatchState.claim(value));
    }

    private static void connect(Class<?> hooks, String name, BiFunction<Frame, IRubyObject, IRubyObject> hook)
            throws ReflectiveOperationException {
        hooks.getField(name).set(null, hook);
    }
}
