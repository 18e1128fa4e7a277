package d2o.ruby.isolation;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;

/** Ruby scripts that put their request's marker in each place that could outlive it, wait, and tell what they find. */
final class RandomScripts {
    /** Ruby that stores the marker {@code m} somewhere, and Ruby that reads that place. */
    record Place(String put, String get) {}

    /** @param mustShowMarker for each line of the reply, whether the script had put its marker there */
    record Script(String source, List<Place> reads, List<Boolean> mustShowMarker) {}

    private static final String HELPERS = """
            require "jruby"
            require "stringio"
            require "timeout"

            LAMBDA = ->(text) { text =~ /(.+)/; $1 }
            METHODS = Class.new do
              closed_over = /(.+)/
              define_method(:block) { |text| text =~ closed_over; sleep 0; $1 }
              define_method(:proc, ->(text) { text =~ /(.+)/; sleep 0; $1 })
              def memoized = @memoized ||= ->(text) { text =~ /(.+)/; $1 }
            end.new
            module Library
              LINE = ->(text) { StringIO.new(text).gets if text; $_ }
              BINDING = binding
              VIEW = Struct.new(:text)
              TEMPLATE = proc { sleep 0.001; binding.receiver.text }
            end
            JAVA_LOCAL = java.lang.ThreadLocal.new
            INHERITED_LOCAL = java.lang.InheritableThreadLocal.new
            OFFLOADED_LOCAL = java.lang.ThreadLocal.new
            FIBER_LOCAL = JRuby::FiberLocal.new
            THREAD_LOCAL = JRuby::ThreadLocal.new
            def java_thread = java.lang.Thread.current_thread
            def in_task = Queue.new.then { |done| task { done << yield }; done.pop }
            """;

    /** Where the put is {@code nil}, the get does both. */
    private static final List<Place> PLACES = List.of(
            new Place("m =~ /(.+)/", "$1"),
            new Place("m.match(/.+/)", "Regexp.last_match"),
            new Place("m =~ /(.+)/", "eval('$1')"),
            new Place("m =~ /(.+)/", "Enumerator.new { _1 << $1 }.next"),
            new Place("m =~ /(.+)/", "in_task { $1 }"),
            new Place("m =~ /(.+)/", "H2O.offload { $1 }"),
            new Place("H2O.offload { m =~ /(.+)/ }", "$1"),
            new Place("Fiber.new { m =~ /(.+)/ }.resume", "$1"),
            new Place("$_ = m", "$_"),
            new Place("LAMBDA.(m)", "LAMBDA.(nil)"),
            new Place("nil", "[METHODS.block(nil), METHODS.block(m)]"),
            new Place("nil", "[METHODS.proc(nil), METHODS.proc(m)]"),
            new Place("METHODS.memoized.(m)", "METHODS.memoized.(nil)"),
            new Place("Library::LINE.(m)", "Library::LINE.(nil)"),
            new Place("Library::BINDING.eval(\"'#{m}' =~ /.+/\")", "Library::BINDING.eval('$&')"),
            new Place("nil", "Library::VIEW.new(m).instance_eval(&Library::TEMPLATE)"),
            new Place("nil", "Thread.new { LAMBDA.(m); sleep 0.001; LAMBDA.(nil) }.value"),
            new Place("Thread.current[:a] = m", "Thread.current[:a]"),
            new Place("Thread.current.thread_variable_set(:a, m)", "Thread.current.thread_variable_get(:a)"),
            new Place("Thread.current.instance_variable_set(:@a, m)", "Thread.current.instance_variable_get(:@a)"),
            new Place("Fiber.current.instance_variable_set(:@a, m)", "Fiber.current.instance_variable_get(:@a)"),
            new Place("Thread.current.define_singleton_method(:a) { m }", "(Thread.current.a rescue nil)"),
            new Place("Fiber.current.define_singleton_method(:a) { m }", "(Fiber.current.a rescue nil)"),
            new Place("Thread.current.name = m", "Thread.current.name"),
            new Place("java_thread.name = m", "java_thread.name"),
            new Place("Fiber[:a] = m", "Fiber[:a]"),
            new Place("JAVA_LOCAL.set(m)", "JAVA_LOCAL.get"),
            new Place("INHERITED_LOCAL.set(m)", "INHERITED_LOCAL.get"),
            new Place(
                    "nil",
                    "H2O.offload { [OFFLOADED_LOCAL.get, java_thread.name, m].tap { OFFLOADED_LOCAL.set(m); java_thread.name = m } }"),
            new Place("FIBER_LOCAL.value = m", "FIBER_LOCAL.value"),
            new Place("THREAD_LOCAL.value = m", "THREAD_LOCAL.value"),
            new Place(
                    "java_thread.context_class_loader = java.net.URLClassLoader.new(m, [].to_java(java.net.URL), nil)",
                    "java_thread.context_class_loader.name"));

    private static final List<String> WAITS =
            List.of("sleep 0", "sleep 0.001", "in_task { sleep 0.001 }", "H2O.offload { 1 }", "Thread.pass");

    private static final int STEPS = 16;

    private RandomScripts() {}

    /** Two for each place: one is sure to write there, and the other to read without having written. */
    static List<Script> generate(Random random) {
        List<Script> scripts = new ArrayList<>();
        for (Place place : PLACES) {
            scripts.add(script(random, place, true));
            scripts.add(script(random, place, false));
        }
        return scripts;
    }

    /** Defines {@code SCRIPTS}, an Array of lambdas from a marker to a reply. */
    static String source(List<Script> scripts) {
        return HELPERS + "SCRIPTS = ["
                + String.join(",\n", scripts.stream().map(Script::source).toList()) + "]\n";
    }

    private static Script script(Random random, Place first, boolean writesFirst) {
        StringBuilder source = new StringBuilder("lambda do |m|\n  found = []\n");
        Set<Place> written = new HashSet<>();
        List<Place> reads = new ArrayList<>();
        List<Boolean> mustShowMarker = new ArrayList<>();
        for (int step = 0; step < STEPS; step++) {
            Place place = step < 2 ? first : PLACES.get(random.nextInt(PLACES.size()));
            if (step == 0 ? writesFirst : step > 1 && random.nextBoolean()) {
                source.append("  ").append(place.put()).append('\n');
                written.add(place);
            } else {
                source.append("  found << (").append(place.get()).append(").inspect\n");
                reads.add(place);
                mustShowMarker.add(written.contains(place));
            }
            if (step == 0 || random.nextInt(4) == 0) {
                source.append("  ")
                        .append(WAITS.get(random.nextInt(WAITS.size())))
                        .append('\n');
            }
        }
        return new Script(source + "  found.join(\"\\n\")\nend", reads, mustShowMarker);
    }
}
