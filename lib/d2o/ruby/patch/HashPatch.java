package d2o.ruby.patch;

import static d2o.ruby.patch.ClassPatch.method;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.INIT_NAME;

import d2o.ruby.patch.ClassPatch.Edit;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.MethodModel;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.Set;

/** Makes JRuby complete a {@link LazyHash} wherever it needs more of a Hash than one key. */
public final class HashPatch {
    private static final ClassDesc HOOKS = ClassDesc.of("d2o.ruby.patch.LazyHash");
    private static final ClassDesc HASH = ClassDesc.of("org.jruby.RubyHash");
    private static final ClassDesc ITERATOR = ClassDesc.of("org.jruby.RubyHash$BaseIterator");
    private static final Set<String> CONTENT = Set.of("head", "table", "size");

    /** These stay as they are, so getting and setting a key costs no Hash anything. */
    private static final Set<String> FOR_ONE_KEY =
            Set.of(INIT_NAME, "internalGetEntry", "internalPutNoResize", "MRICheckResize", "resize");

    public static final ClassPatch PATCH = new ClassPatch(
            HOOKS,
            new Edit(HASH, HashPatch::mayScan, HashPatch::readsContent, HashPatch::completeFirst),
            // JRuby refuses new keys from here on, which is before an iteration reads anything.
            new Edit(HASH, method("iteratorEntry", 0), HashPatch::readsUpdater, (code, read) -> {
                complete(code.aload(0)).with(read);
            }),
            new Edit(ITERATOR, _ -> true, HashPatch::readsContent, HashPatch::completeFirst));

    private HashPatch() {}

    private static boolean mayScan(MethodModel method) {
        return !FOR_ONE_KEY.contains(method.methodName().stringValue());
    }

    private static boolean readsContent(CodeElement element) {
        return element instanceof FieldInstruction field
                && field.opcode() == Opcode.GETFIELD
                && field.owner().matches(HASH)
                && CONTENT.contains(field.name().stringValue());
    }

    private static boolean readsUpdater(CodeElement element) {
        return element instanceof FieldInstruction field && field.name().equalsString("ITERATOR_UPDATER");
    }

    private static void completeFirst(CodeBuilder code, CodeElement read) {
        complete(code.dup()).with(read);
    }

    private static CodeBuilder complete(CodeBuilder code) {
        return code.invokestatic(HOOKS, "beforeScan", MethodTypeDesc.of(CD_void, HASH));
    }
}
