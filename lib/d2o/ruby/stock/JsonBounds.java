package d2o.ruby.stock;

import d2o.body.ParseCost;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.MemoryAccount;
import d2o.ruby.fiber.ScriptMemory;
import org.jruby.RubyModule;
import org.jruby.RubyString;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;

/** What {@code JSON.parse} asks before it reads a long text, which may have come in parts or from a socket. */
public final class JsonBounds {
    private JsonBounds() {}

    @JRubyMethod(name = "bound_json_parser", meta = true)
    public static IRubyObject bound(ThreadContext context, IRubyObject self, IRubyObject parser) {
        WrappedMethod.wrap(context, (RubyModule) parser, "parse", (caller, _, args, original) -> {
            if (args.length == 1) awaitRoom(caller, args[0]);
            return original.get();
        });
        return context.nil;
    }

    private static void awaitRoom(ThreadContext context, IRubyObject source) {
        if (!(source instanceof RubyString text) || text.size() <= ScriptMemory.FREE_BYTES) return;
        // What a top level or a thread parses is the operator's own.
        Job job = Job.current(context);
        if (job == null || job.exchange() == null) return;
        ByteList bytes = text.getByteList();
        LongNumbers.checkJson(context, bytes);
        long cost = ParseCost.of(bytes.unsafeBytes(), bytes.begin(), bytes.length());
        if (cost > ScriptMemory.MAX_PARSE_BYTES)
            throw RubyErrors.overloaded(
                    context, "no room for this JSON: " + ScriptMemory.tooMuchToParse(cost) + " (-Xmx)");
        MemoryAccount.of(context).checkRoomToParse(context, cost, "this JSON");
    }
}
