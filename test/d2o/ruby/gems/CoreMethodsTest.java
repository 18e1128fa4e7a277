package d2o.ruby.gems;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.cli.SpecCommand;
import d2o.ruby.Sandbox;
import d2o.ruby.runtime.Console;
import d2o.testing.Launcher;
import java.util.List;
import org.jruby.Ruby;
import org.jruby.RubyInstanceConfig;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** To a library, the core methods that d2o changes are like any others. */
class CoreMethodsTest {
    private static final String LOAD =
            "require '%s'".formatted(Launcher.HOME.resolve("test/resources/gems/core_methods.rb"));
    private static final String RESULTS = "[true, false, nil, 255, {a: 1}, NameError, \"a\\n\", false, RuntimeError,"
            + " \"b\\n\", 3, nil, 1, nil, 0, 4, 5, 6, 7, [\"c\"], \"ASCII-8BIT\", :wait_readable, 1, \"d\"]";
    private static final List<String> SAMPLES = List.of(
            "Kernel require",
            "#<Class:Kernel> require",
            "Kernel system",
            "Kernel sleep",
            "Module const_missing",
            "String to_i",
            "#<Class:IO> popen",
            "IO gets",
            "File initialize",
            "TCPSocket initialize",
            "Thread initialize",
            "Thread::Queue pop",
            "Thread::Mutex synchronize",
            "Fiber resume",
            "JSON::Ext::ParserConfig parse");

    private static Sandbox d2o;
    private static Ruby plain;
    private static String ours;
    private static String jrubys;
    private static String prepended;
    private static String patched;

    @BeforeAll
    static void describeBoth() {
        d2o = new Sandbox();
        ours = d2o.eval("require 'rubygems'; " + LOAD + "; CoreMethods.describe");
        prepended = d2o.eval("CoreMethods.prepended.map(&:name)");
        patched = d2o.eval("$patched = CoreMethods.patched");
        RubyInstanceConfig config = new RubyInstanceConfig();
        config.setLoadPaths(List.of("uri:classloader:/ruby"));
        plain = Ruby.newInstance(config);
        jrubys = plain.evalScriptlet(LOAD + "; CoreMethods.describe").toString();
    }

    @AfterAll
    static void stop() {
        d2o.close();
        plain.tearDown(false);
    }

    @Test
    void eachKeepsItsOwnerVisibilityArityAndParameters() {
        assertThat(patched.lines()).containsAll(SAMPLES);
        assertThat(ours.lines()).containsAll(jrubys.lines().toList());
        assertThat(prepended).doesNotContain("H2O", "nil");
    }

    @Test
    void librariesCanAliasAndPrependAfterUs() {
        d2o.eval("""
                CoreMethods.wrap_by_alias($patched, "first")
                CoreMethods.wrap_by_alias($patched, "second")
                CoreMethods.wrap_by_prepend($patched, "third")""");
        assertThat(d2o.eval("CoreMethods.exercise")).isEqualTo(RESULTS);
        for (String library : List.of("first", "second", "third")) {
            assertThat(d2o.eval("CoreMethods.called_through('%s')", library).lines())
                    .containsAll(SAMPLES);
        }
    }

    @Test
    void librariesThatCameBeforeUsStayInPlace() {
        String existing = patched.lines()
                .filter(method -> jrubys.contains(method + ":"))
                .reduce("", (list, method) -> list + method + "\n");
        plain.getGlobalVariables().set("$patched", plain.newString(existing));
        plain.evalScriptlet(
                "CoreMethods.wrap_by_alias($patched, 'first'); CoreMethods.wrap_by_prepend($patched, 'second')");
        try (var _ = new Console(plain, SpecCommand.dialect())) {
            String results = inTask("CoreMethods::CALLS.clear; CoreMethods.exercise");
            assertThat(results).isEqualTo(RESULTS);
            for (String library : List.of("first", "second")) {
                assertThat(inTask("CoreMethods.called_through('%s')".formatted(library))
                                .lines())
                        .containsAll(SAMPLES);
            }
            // Only d2o's own versions do these.
            assertThat(inTask("sleep '0.001'")).isEqualTo("0");
            assertThat(inTask("('1' * 30_000).to_i")).contains("a number in text may have");
        }
    }

    private static String inTask(String source) {
        return plain.evalScriptlet("""
                        result = Queue.new
                        task { result << begin; %s; rescue Exception => e; e.full_message; end }
                        result.pop""".formatted(source)).toString();
    }
}
