package d2o.ruby.interop;

import static org.jruby.api.Error.argumentError;

import java.util.function.BiFunction;
import org.jruby.RubyProc;
import org.jruby.runtime.Block;
import org.jruby.runtime.CallBlock19;
import org.jruby.runtime.Signature;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** Ruby blocks that are written in Java. */
public final class Blocks {
    private Blocks() {}

    /** @param body gets the context of whoever yields, and the values yielded */
    public static Block of(ThreadContext context, BiFunction<ThreadContext, IRubyObject[], IRubyObject> body) {
        return CallBlock19.newCallClosure(
                context.runtime.getTopSelf(),
                context.runtime.getObject(),
                Signature.OPTIONAL,
                (caller, values, _) -> body.apply(caller, values),
                context);
    }

    /** The block as a Proc. Raises an ArgumentError that names {@code method} if none was given. */
    public static RubyProc required(ThreadContext context, Block block, String method) {
        if (!block.isGiven()) throw argumentError(context, method + " needs a block");
        return context.runtime.newProc(block.type == Block.Type.LAMBDA ? Block.Type.LAMBDA : Block.Type.PROC, block);
    }
}
