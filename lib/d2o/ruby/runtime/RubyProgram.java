package d2o.ruby.runtime;

import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Convert.toInt;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Position;
import d2o.ruby.errors.Backtraces;
import java.util.List;
import org.jruby.Ruby;
import org.jruby.RubySystemExit;
import org.jruby.api.Create;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** A whole Ruby program with its arguments. Its faults are {@link ConfigError}s that point at the user's line. */
public final class RubyProgram {
    private final String name;
    private final ScriptSource script;
    private final List<String> arguments;
    private final boolean verbose;

    private RubyProgram(String name, ScriptSource script, List<String> arguments, boolean verbose) {
        this.verbose = verbose;
        this.name = name;
        this.script = script;
        this.arguments = List.copyOf(arguments);
    }

    public static RubyProgram inFile(String name, List<String> arguments) {
        try {
            return new RubyProgram(name, ScriptSource.fromFile(node(name, name)), arguments, false);
        } catch (ConfigError e) {
            throw new ConfigError(null, e.summary());
        }
    }

    public static RubyProgram inline(String code, List<String> arguments) {
        return new RubyProgram("-e", ScriptSource.inline(node("-e", code)), arguments, false);
    }

    /** With {@code $VERBOSE} set. */
    public RubyProgram withWarnings() {
        return new RubyProgram(name, script, arguments, true);
    }

    public void checkSyntax() {
        Ruby runtime = Interpreter.newRuntime();
        try {
            script.checkSyntax(runtime);
        } finally {
            runtime.tearDown(false);
        }
    }

    /** Runs it on the calling thread, and returns its exit status. */
    public int run(ThreadContext context) {
        context.runtime.getGlobalVariables().set("$0", Create.newString(context, name));
        context.runtime.setVerbose(asBoolean(context, verbose));
        IRubyObject argv = context.runtime.getObject().getConstant(context, "ARGV");
        arguments.forEach(argument -> argv.callMethod(context, "push", Create.newString(context, argument)));
        try {
            script.evaluate(context);
            return 0;
        } catch (RaiseException e) {
            if (e.getException() instanceof RubySystemExit exit) return toInt(context, exit.status());
            throw script.error(context, e);
        } catch (StackOverflowError e) {
            throw new ConfigError(null, Backtraces.describe(context, e));
        }
    }

    /** Makes the methods that it has defined so far callable with a receiver, as they are in mruby. */
    public void openPrivateMethods(ThreadContext context) {
        ScriptVisibility.openPrivateMethods(context);
    }

    private static Node node(String file, String text) {
        return new Node.Scalar(new Position(file, 1, 1, 0, "", null), text, 1);
    }
}
