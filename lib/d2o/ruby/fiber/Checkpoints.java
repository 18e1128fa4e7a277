package d2o.ruby.fiber;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jcodings.Encoding;
import org.jruby.ParseResult;
import org.jruby.Ruby;
import org.jruby.ast.DefNode;
import org.jruby.ast.Node;
import org.jruby.ir.IRManager;
import org.jruby.ir.IRScope;
import org.jruby.ir.IRVisitor;
import org.jruby.ir.Operation;
import org.jruby.ir.builder.IRBuilder;
import org.jruby.ir.builder.IRBuilderAST;
import org.jruby.ir.builder.IRBuilderFactory;
import org.jruby.ir.instructions.Instr;
import org.jruby.ir.instructions.NoOperandInstr;
import org.jruby.ir.instructions.ThreadPollInstr;
import org.jruby.ir.targets.IRBytecodeAdapter;
import org.jruby.ir.targets.JVMVisitor;
import org.jruby.ir.transformations.inlining.CloneInfo;
import org.jruby.parser.StaticScope;
import org.jruby.runtime.DynamicScope;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.CodegenUtils;
import org.jspecify.annotations.Nullable;

/**
 * The places at which running Ruby can be made to do something for us: the start of each method and block, and each
 * round of a loop. Passing one costs a read of one field.
 *
 * <p>JRuby's own polls will not do. They can only raise, recursion has none, and setting one off throws away the
 * runtime's compiled code.
 */
public final class Checkpoints {
    /** By {@link PooledFiber}, or by {@code RubyThread} for Ruby that runs on none. */
    private static final Map<Object, Runnable> REQUESTS = new ConcurrentHashMap<>();

    private static final AtomicInteger REQUEST_COUNT = new AtomicInteger();
    private static final MethodHandle METHOD_BEING_COMPILED = openCompiler();

    private Checkpoints() {}

    /** Puts checkpoints into all Ruby that the runtime loads from now on. */
    static void install(Ruby runtime) {
        runtime.getIRManager().setBuilderFactory(new BuilderFactory());
    }

    /** At its next checkpoint, {@code target} runs {@code action}, and then raises what has been raised in it. */
    static void request(Object target, Runnable action) {
        if (REQUESTS.put(target, action) == null) REQUEST_COUNT.incrementAndGet();
    }

    /** Returns the action that was still to run. While any is, checkpoints are slower for everyone. */
    static @Nullable Runnable withdraw(Object target) {
        Runnable action = REQUESTS.remove(target);
        if (action != null) REQUEST_COUNT.decrementAndGet();
        return action;
    }

    /** Compiled Ruby calls this, so it is public. */
    public static void pass(ThreadContext context) {
        if (REQUEST_COUNT.get() != 0) serve(context);
    }

    private static void serve(ThreadContext context) {
        PooledFiber fiber = PooledFiber.current(context);
        Runnable action = withdraw(fiber == null ? context.getThread() : fiber);
        if (action == null) return;
        action.run();
        context.pollThreadEvents();
    }

    private static MethodHandle openCompiler() {
        try {
            return MethodHandles.privateLookupIn(JVMVisitor.class, MethodHandles.lookup())
                    .findVirtual(JVMVisitor.class, "jvmMethod", methodType(IRBytecodeAdapter.class));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this version of JRuby is not supported", e);
        }
    }

    private static final class Checkpoint extends NoOperandInstr {
        /** Operations are an enum. This one has the right flags, and JRuby leaves its meaning to the instruction. */
        Checkpoint() {
            super(Operation.GVAR_ALIAS);
        }

        @Override
        public Instr clone(CloneInfo info) {
            return new Checkpoint();
        }

        @Override
        public Object interpret(
                ThreadContext context, StaticScope scope, DynamicScope variables, IRubyObject self, Object[] temps) {
            pass(context);
            return context.nil;
        }

        @Override
        public void visit(IRVisitor visitor) {
            if (!(visitor instanceof JVMVisitor compiler)) return;
            IRBytecodeAdapter method;
            try {
                method = (IRBytecodeAdapter) METHOD_BEING_COMPILED.invokeExact(compiler);
            } catch (Throwable e) {
                throw new IllegalStateException(e);
            }
            method.loadContext();
            method.adapter.invokestatic(
                    CodegenUtils.p(Checkpoints.class), "pass", CodegenUtils.sig(void.class, ThreadContext.class));
        }
    }

    @SuppressWarnings("rawtypes") // As JRuby declares it.
    private static final class Builder extends IRBuilderAST {
        Builder(
                IRManager manager,
                IRScope scope,
                @Nullable IRBuilder parent,
                @Nullable IRBuilder variables,
                @Nullable Encoding encoding) {
            super(manager, scope, parent, variables, encoding);
        }

        @Override
        public void addInstr(Instr instruction) {
            if (instruction instanceof ThreadPollInstr) super.addInstr(new Checkpoint());
            super.addInstr(instruction);
        }

        @Override
        public void receiveMethodArgs(DefNode definition) {
            super.receiveMethodArgs(definition);
            addInstr(new Checkpoint());
        }

        @Override
        protected void receiveBlockArgs(Node arguments) {
            super.receiveBlockArgs(arguments);
            addInstr(new Checkpoint());
        }

        @Override
        protected void receiveForArgs(Node arguments) {
            super.receiveForArgs(arguments);
            addInstr(new Checkpoint());
        }
    }

    @SuppressWarnings("rawtypes")
    private static final class BuilderFactory extends IRBuilderFactory {
        @Override
        public IRBuilder newIRBuilder(IRManager manager, IRScope scope, IRBuilder parent, Encoding encoding) {
            return new Builder(manager, scope, parent, null, encoding);
        }

        @Override
        public IRBuilder newIRBuilder(
                IRManager manager, IRScope scope, IRBuilder parent, IRBuilder variables, Encoding encoding) {
            return new Builder(manager, scope, parent, variables, encoding);
        }

        @Override
        public IRBuilder topIRBuilder(IRManager manager, IRScope scope, ParseResult root) {
            return new Builder(manager, scope, null, null, null);
        }
    }
}
