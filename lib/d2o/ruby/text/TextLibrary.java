package d2o.ruby.text;

import d2o.body.PushInflater;
import d2o.body.Replacer;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.interop.Blocks;
import d2o.ruby.interop.NativeModules;
import d2o.ruby.interop.RubyStrings;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jruby.Ruby;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.Block;
import org.jruby.runtime.Helpers;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code H2O::Native::Text}. Each method reads a Rack body with {@code each}, and yields binary chunks. */
public final class TextLibrary {
    private TextLibrary() {}

    public static void load(Ruby runtime) {
        NativeModules.define(runtime, "Text", TextLibrary.class);
    }

    /** @param rules a Hash of replacements by text; no text is empty */
    @JRubyMethod(meta = true)
    public static IRubyObject replace(
            ThreadContext context, IRubyObject self, IRubyObject body, IRubyObject rules, Block block) {
        List<Replacer.Rule> list = new ArrayList<>();
        rules.convertToHash()
                .visitAll(
                        context,
                        (_, _, text, replacement, _) -> list.add(new Replacer.Rule(bytes(text), bytes(replacement))));
        Replacer replacer = new Replacer(list);
        each(context, body, (inner, chunk) -> replacer.write(chunk, yielding(inner, block)));
        replacer.finish(yielding(context, block));
        return context.nil;
    }

    /** Raises {@code H2O::BrokenBody} unless the body is whole, and in the gzip or the zlib format. */
    @JRubyMethod(meta = true)
    public static IRubyObject inflate(ThreadContext context, IRubyObject self, IRubyObject body, Block block) {
        try (PushInflater inflater = new PushInflater()) {
            each(context, body, (inner, chunk) -> inflater.write(chunk, yielding(inner, block)));
            inflater.finish(yielding(context, block));
            return context.nil;
        } catch (PushInflater.Damaged e) {
            throw RubyErrors.of(context, "H2O::BrokenBody", String.valueOf(e.getMessage()));
        }
    }

    private static void each(ThreadContext context, IRubyObject body, BiConsumer<ThreadContext, byte[]> receiver) {
        Helpers.invoke(context, body, "each", Blocks.of(context, (inner, arguments) -> {
            receiver.accept(inner, bytes(arguments[0]));
            return inner.nil;
        }));
    }

    private static Consumer<byte[]> yielding(ThreadContext context, Block block) {
        return chunk -> block.yield(context, RubyStrings.binary(context.runtime, chunk));
    }

    private static byte[] bytes(IRubyObject text) {
        return text.convertToString().getBytes();
    }
}
