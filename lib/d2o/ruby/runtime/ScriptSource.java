package d2o.ruby.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Position;
import d2o.ruby.errors.Backtraces;
import d2o.ruby.interop.RubyStrings;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jcodings.specific.UTF8Encoding;
import org.jruby.ParseResult;
import org.jruby.Ruby;
import org.jruby.api.Create;
import org.jruby.exceptions.RaiseException;
import org.jruby.exceptions.SyntaxError;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** The source of a handler, which knows its place in the user's files so that errors can point there. */
final class ScriptSource {
    private static final Pattern PLACE = Pattern.compile("(.+?):(\\d+):");

    private final Node directive;
    private final byte[] source;
    private final String file;
    private final int firstLine;

    private ScriptSource(Node directive, byte[] source, String file, int firstLine) {
        this.directive = directive;
        this.source = source;
        this.file = file;
        this.firstLine = firstLine;
    }

    static ScriptSource inline(Node node) {
        return new ScriptSource(
                node,
                node.text().getBytes(UTF_8),
                node.position().file(),
                node.scalar().firstLine());
    }

    static ScriptSource fromFile(Node node) {
        return read(node, node.text());
    }

    /** Apps find their files from {@code __dir__}, so it is absolute, as under other Rack servers. */
    static ScriptSource rackup(Node node) {
        return read(node, node.path().toAbsolutePath().normalize().toString());
    }

    private static ScriptSource read(Node node, String name) {
        try {
            return new ScriptSource(node, Files.readAllBytes(node.path()), name, 1);
        } catch (IOException e) {
            throw node.error("cannot read " + node.path().toAbsolutePath() + ": " + ConfigError.reason(e));
        }
    }

    /** The config itself, for a script that is written there. */
    Path file() {
        return Path.of(file);
    }

    void checkSyntax(Ruby runtime) {
        try {
            parse(runtime);
        } catch (RaiseException e) {
            throw error(runtime.getCurrentContext(), e);
        }
    }

    private ParseResult parse(Ruby runtime) {
        return runtime.getParserManager()
                .parseFile(file, firstLine - 1, new ByteArrayInputStream(source), UTF8Encoding.INSTANCE);
    }

    /** Runs the source at the top level, with local variables of its own. */
    IRubyObject evaluate(ThreadContext context) {
        return context.runtime.runInterpreter(context, parse(context.runtime), context.runtime.getTopSelf());
    }

    /** Sets up the gems of the Gemfile beside a rackup file, or else of the one beside the main config. */
    void useBundle(ThreadContext context, boolean rackup) {
        Position config = directive.position();
        while (config.includedFrom() != null) config = config.includedFrom();
        List<IRubyObject> gemfiles = (rackup ? Stream.of(file, config.file()) : Stream.of(config.file()))
                .map(name -> Path.of(name).toAbsolutePath().normalize().resolveSibling("Gemfile"))
                .<IRubyObject>map(gemfile -> Create.newString(context, gemfile.toString()))
                .toList();
        context.runtime
                .getClassFromPath("H2O::Native::Gems")
                .callMethod(context, "use_bundle", Create.newArray(context, gemfiles));
    }

    /** Runs the source as a rackup file, and returns the app that it builds. */
    IRubyObject rackUp(ThreadContext context) {
        context.runtime.getLoadService().require("d2o/rackup");
        return context.runtime.getClassFromPath("H2O::Native::Rackup").callMethod(context, "load", new IRubyObject[] {
            RubyStrings.text(context.runtime, source.clone()), Create.newString(context, file)
        });
    }

    ConfigError error(String reason) {
        return directive.error(reason);
    }

    /** Points at the innermost line of the user's that {@code raised} came through. */
    ConfigError error(ThreadContext context, RaiseException raised) {
        String summary = Backtraces.summary(context, raised);
        if (raised instanceof SyntaxError) {
            String first = summary.lines().findFirst().orElse("").replace(" (SyntaxError)", "");
            Position place = place(first);
            String reason = "ruby compile error: "
                    + PLACE.matcher(first).replaceFirst("").strip();
            return place == null ? error(reason) : new ConfigError(place, reason);
        }
        List<String> frames = Backtraces.frames(raised);
        boolean raisedElsewhere = !frames.isEmpty() && !frames.getFirst().startsWith(file + ":");
        ConfigError error = error(frames, summary);
        return raisedElsewhere ? error.withHint("raised at " + frames.getFirst()) : error;
    }

    /** Points at the innermost of these frames that is in this script. */
    ConfigError error(List<String> frames, String reason) {
        Position place = frames.stream()
                .filter(frame -> frame.startsWith(file + ":"))
                .findFirst()
                .map(this::place)
                .orElse(null);
        return place == null ? error(reason) : new ConfigError(place, reason);
    }

    /** Reads {@code FILE:LINE:}, and fetches that line. */
    private @Nullable Position place(String text) {
        Matcher place = PLACE.matcher(text);
        if (!place.lookingAt()) return null;
        List<String> lines;
        int first = 1;
        try {
            lines = new String(Files.readAllBytes(Path.of(place.group(1))), UTF_8)
                    .lines()
                    .toList();
        } catch (IOException _) {
            if (!place.group(1).equals(file)) return null;
            lines = new String(source, UTF_8).lines().toList();
            first = firstLine;
        }
        if (lines.isEmpty()) return null;
        int last = place.group(1).equals(file)
                ? firstLine + (int) new String(source, UTF_8).lines().count() - 1
                : Integer.MAX_VALUE;
        int index = Math.clamp(Math.min(Integer.parseInt(place.group(2)), last) - first, 0, lines.size() - 1);
        String line = lines.get(index).replace("\uFEFF", "").stripTrailing();
        int indent = line.length() - line.stripLeading().length();
        Position from = place.group(1).equals(directive.position().file())
                ? directive.position().includedFrom()
                : directive.position();
        return new Position(place.group(1), first + index, indent + 1, line.length() - indent, line, from);
    }
}
