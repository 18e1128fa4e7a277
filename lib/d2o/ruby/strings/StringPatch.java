package d2o.ruby.strings;

import static d2o.ruby.patch.ClassPatch.method;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_byte;
import static java.lang.constant.ConstantDescs.CD_int;

import d2o.ruby.patch.ClassPatch;
import d2o.ruby.patch.ClassPatch.Edit;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.Instruction;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.function.Predicate;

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

    public static final ClassPatch PATCH = new ClassPatch(
            HOOKS,
            new Edit(
                    STRING,
                    method("strHashCode", 1),
                    calls("getIndex"),
                    (code, _) -> hook(code.aload(1), "hashOf", CD_int, ENCODING, RUBY)),
            new Edit(STRING, method("checkEncoding", 3), calls("newEncodingCompatibilityError"), (code, raising) -> {
                hook(code.aload(0).aload(1).aload(2), "commonEncoding", ENCODING, RUBY, BYTES, BYTES);
                returnUnlessNull(code).with(raising);
            }),
            new Edit(REGEXP, method("prepareEncoding", 3), calls("encodingMatchError"), (code, raising) -> {
                hook(code.aload(1).aload(2).aload(0), "matchEncoding", ENCODING, CONTEXT, STRING, REGEXP);
                returnUnlessNull(code).with(raising);
            }),
            new Edit(
                    SUPPORT,
                    method("encCompatibleLatter", 4),
                    is(Opcode.ACONST_NULL),
                    (code, _) -> hook(code.aload(0).aload(1), "commonEncoding", ENCODING, TEXT, TEXT)),
            new Edit(
                    SUPPORT,
                    method("areComparableViaCodeRange", 2),
                    is(Opcode.ICONST_0),
                    (code, _) -> hook(code.aload(0).aload(1), "areComparable", CD_boolean, TEXT, TEXT)),
            new Edit(UTILS, method("encCrStrBufCat", 7), calls("newEncodingCompatibilityError"), (code, raising) -> {
                code.aload(0).aload(1).aload(2).iload(3).iload(4).aload(5);
                hook(code, "append", CD_boolean, RUBY, TEXT, CD_byte.arrayType(), CD_int, CD_int, ENCODING);
                Label refused = code.newLabel();
                code.ifeq(refused).iload(6).ireturn().labelBinding(refused).with(raising);
            }));

    private StringPatch() {}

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
