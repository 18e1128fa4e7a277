package d2o.ruby.strings;

import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_byte;
import static java.lang.constant.ConstantDescs.CD_int;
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
import java.lang.classfile.Instruction;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jruby.runtime.Constants;

/** Makes JRuby ask {@link MixedEncodings} on the paths where two encodings do not fit. The usual paths stay as they are. */
public final class StringPatch {
    private static final ClassDesc HOOKS = ClassDesc.of("d2o.ruby.strings.MixedEncodings");
    private static final ClassDesc RUBY = ClassDesc.of("org.jruby.Ruby");
    private static final ClassDesc STRING = ClassDesc.of("org.jruby.RubyString");
    private static final ClassDesc REGEXP = ClassDesc.of("org.jruby.RubyRegexp");
    private static final ClassDesc CONTEXT = ClassDesc.of("org.jruby.runtime.ThreadContext");
    private static final ClassDesc TEXT = ClassDesc.of("org.jruby.util.CodeRangeable");
    private static final ClassDesc BYTES = ClassDesc.of("org.jruby.util.ByteList");
    private static final ClassDesc SUPPORT = ClassDesc.of("org.jruby.util.StringSupport");
    private static final ClassDesc UTILS = ClassDesc.of("org.jruby.util.io.EncodingUtils");
    private static final ClassDesc ENCODING = ClassDesc.of("org.jcodings.Encoding");

    /** Replaces the instructions that {@code at} accepts, in the method with that name and number of parameters. */
    private record Edit(
            ClassDesc owner,
            String method,
            int parameters,
            Predicate<CodeElement> at,
            BiConsumer<CodeBuilder, CodeElement> replacement) {}

    private static final List<Edit> EDITS = List.of(
            new Edit(
                    STRING,
                    "strHashCode",
                    1,
                    calls("getIndex"),
                    (code, _) -> hook(code.aload(1), "hashOf", CD_int, ENCODING, RUBY)),
            new Edit(STRING, "checkEncoding", 3, calls("newEncodingCompatibilityError"), (code, raising) -> {
                hook(code.aload(0).aload(1).aload(2), "commonEncoding", ENCODING, RUBY, BYTES, BYTES);
                returnUnlessNull(code).with(raising);
            }),
            new Edit(REGEXP, "prepareEncoding", 3, calls("encodingMatchError"), (code, raising) -> {
                hook(code.aload(1).aload(2).aload(0), "matchEncoding", ENCODING, CONTEXT, STRING, REGEXP);
                returnUnlessNull(code).with(raising);
            }),
            new Edit(
                    SUPPORT,
                    "encCompatibleLatter",
                    4,
                    is(Opcode.ACONST_NULL),
                    (code, _) -> hook(code.aload(0).aload(1), "commonEncoding", ENCODING, TEXT, TEXT)),
            new Edit(
                    SUPPORT,
                    "areComparableViaCodeRange",
                    2,
                    is(Opcode.ICONST_0),
                    (code, _) -> hook(code.aload(0).aload(1), "areComparable", CD_boolean, TEXT, TEXT)),
            new Edit(UTILS, "encCrStrBufCat", 7, calls("newEncodingCompatibilityError"), (code, raising) -> {
                code.aload(0).aload(1).aload(2).iload(3).iload(4).aload(5);
                hook(code, "append", CD_boolean, RUBY, TEXT, CD_byte.arrayType(), CD_int, CD_int, ENCODING);
                Label refused = code.newLabel();
                code.ifeq(refused).iload(6).ireturn().labelBinding(refused).with(raising);
            }));

    private static boolean installed;

    private StringPatch() {}

    /**
     * Best called before any class of JRuby is used. It does nothing where JRuby's class loader cannot see ours, or
     * in a JVM without d2o's flags, which would need an agent for it.
     */
    public static synchronized void install() {
        if (installed) return;
        try {
            boolean shipped = new String(original(UTILS), ISO_8859_1).contains(HOOKS.displayName());
            if (!shipped
                    && Carriers.areAvailable()
                    && Constants.class.getClassLoader().getResource(fileOf(HOOKS)) != null) {
                Redefinition.defineOrReplace(patchedClasses());
            }
        } catch (IOException e) {
            throw new IllegalStateException("cannot adapt JRuby's Strings", e);
        }
        installed = true;
    }

    /** Writes the changed classes into a folder, for the launcher's jar, which comes before JRuby's. */
    public static void writeTo(Path classes) throws IOException {
        for (Map.Entry<String, byte[]> patched : patchedClasses().entrySet()) {
            Path file = classes.resolve(fileOf(ClassDesc.of(patched.getKey())));
            Files.createDirectories(file.getParent());
            Files.write(file, patched.getValue());
        }
    }

    private static Map<String, byte[]> patchedClasses() throws IOException {
        Map<String, byte[]> classes = new LinkedHashMap<>();
        for (Edit edit : EDITS) {
            String name = edit.owner().packageName() + "." + edit.owner().displayName();
            classes.put(name, apply(edit, classes.containsKey(name) ? classes.get(name) : original(edit.owner())));
        }
        return classes;
    }

    private static byte[] apply(Edit edit, byte[] bytes) {
        ClassFile files = ClassFile.of(ClassFile.ClassHierarchyResolverOption.of(
                ClassHierarchyResolver.ofResourceParsing(Constants.class.getClassLoader())));
        AtomicBoolean found = new AtomicBoolean();
        byte[] patched = files.transformClass(
                files.parse(bytes),
                ClassTransform.transformingMethodBodies(
                        method -> method.methodName().equalsString(edit.method())
                                && method.methodTypeSymbol().parameterCount() == edit.parameters(),
                        (code, element) -> {
                            if (edit.at().test(element)) {
                                found.set(true);
                                edit.replacement().accept(code, element);
                            } else {
                                code.with(element);
                            }
                        }));
        if (found.get()) return patched;
        throw new IllegalStateException("cannot adapt %s of JRuby %s".formatted(edit.method(), Constants.VERSION));
    }

    private static byte[] original(ClassDesc type) throws IOException {
        try (InputStream in = requireNonNull(Constants.class.getResourceAsStream("/" + fileOf(type)))) {
            return in.readAllBytes();
        }
    }

    private static String fileOf(ClassDesc type) {
        return type.packageName().replace('.', '/') + "/" + type.displayName() + ".class";
    }

    private static Predicate<CodeElement> calls(String method) {
        return element ->
                element instanceof InvokeInstruction call && call.name().equalsString(method);
    }

    private static Predicate<CodeElement> is(Opcode opcode) {
        return element -> element instanceof Instruction instruction && instruction.opcode() == opcode;
    }

    private static void hook(CodeBuilder code, String name, ClassDesc result, ClassDesc... parameters) {
        code.invokestatic(HOOKS, name, MethodTypeDesc.of(result, parameters));
    }

    private static CodeBuilder returnUnlessNull(CodeBuilder code) {
        Label refused = code.newLabel();
        return code.dup().ifnull(refused).areturn().labelBinding(refused).pop();
    }
}
