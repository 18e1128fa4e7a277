package d2o.ruby.isolation;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.ruby.Sandbox;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.MethodModel;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@link IsolationTest} cannot tell by a marker. */
class FiberStateTest {
    @AutoClose
    private static final Sandbox RUBY = new Sandbox("ruby.offload-threads: 1", """
            /acl:
              mruby.handler: |
                acl { deny { (header("x-key").empty? ? nil : header("x-key")) =~ /(open)/; !$1 } }
              mruby.handler: "->(_) { [200, {}, []] }"
            """);

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            Thread.current.freeze                      | Thread.current.frozen?               | false
            Fiber.current.freeze                       | Fiber.current.frozen?                | false
            Thread.current.extend(Comparable)          | Comparable === Thread.current        | false
            Thread.current.report_on_exception = false | Thread.current.report_on_exception   | true
            Thread.current.abort_on_exception = true   | Thread.current.abort_on_exception    | false
            Thread.current.priority = 3                | Thread.current.priority              | 0
            Fiber.current.storage = Hash.new(1)        | Fiber[:any].inspect                  | nil
            system("false")                            | $?.inspect                           | nil
            Thread.current.set_trace_func(proc { $traced = true }) | $traced = false; (raise rescue $traced) | false
            H2O.offload { Thread.current.priority = 3 } | H2O.offload { Thread.current.priority } | 0
            java.lang.Thread.current_thread.interrupt  | java.lang.Thread.interrupted         | false
            """)
    void theSameFiberServesAgainWithoutIt(String change, String question, String answer) {
        RUBY.eval("$fiber = Fiber.current; %s; nil", change);
        assertThat(RUBY.eval("[$fiber.equal?(Fiber.current), (%s)].join(' ')", question))
                .isEqualTo("true " + answer);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ThreadGroup.new.add(Thread.current).enclose",
                "Mutex.new.lock",
                "$trace = TracePoint.new(:raise) {}.tap { _1.enable }",
                "Fiber.set_scheduler(Class.new { %i[block unblock io_wait kernel_sleep].each { define_method(_1) {} } }.new)"
            })
    void aFiberThatCannotBeCleanedIsRetired(String change) {
        RUBY.eval("$fiber = Fiber.current; %s; nil", change);
        assertThat(RUBY.eval("$trace&.disable; [$fiber.equal?(Fiber.current), Fiber.scheduler]"))
                .isEqualTo("[false, nil]");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "Fiber.new { $lock.lock }.resume",
                "Fiber.new { $lock.lock; raise }.resume rescue nil",
                "($kept = Fiber.new { $lock.lock; Fiber.yield }).resume",
                "($kept = Enumerator.new { |out| $lock.synchronize { out << 1 << 2 } }).next",
                "task { $lock.lock }",
                "H2O.offload { $lock.lock }",
                "$lock.lock; Thread.new(Thread.current, &:wakeup).join"
            })
    void aLockIsFreedWhereverTheRequestTookIt(String taking) {
        RUBY.eval("$lock = Mutex.new; %s; nil", taking);
        assertThat(RUBY.eval("$lock.synchronize { :free }")).isEqualTo("free");
    }

    @Test
    void anEnumeratorThatLetGoOfItsLockLivesOn() {
        RUBY.eval(
                "$kept = Enumerator.new { |out| Mutex.new.synchronize { out << 1 }; out << 2 << 3 }; 2.times { $kept.next }");
        assertThat(RUBY.eval("$kept.next")).isEqualTo("3");
    }

    @Test
    void aFiberStillGetsItsArguments() {
        assertThat(RUBY.eval("""
                [Fiber.new { |*all| all }.resume, Fiber.new { |a, b| [b, a] }.resume(1, 2), Fiber.new { |a| a }.resume([1]),
                 Fiber.new { |a, b| b }.resume([1, 2]), Fiber.new(&->(a) { a }).resume(3), (Fiber.new rescue $!.class)]
                """)).isEqualTo("[[], [2, 1], 1, 2, 3, ArgumentError]");
    }

    @Test
    void anAclConditionDoesNotSeeAnEarlierMatch() {
        assertThat(RUBY.server().get(HTTP1, "/acl", "-H", "x-key: open").status())
                .isEqualTo(200);
        assertThat(RUBY.server().get(HTTP1, "/acl").status()).isEqualTo(403);
    }

    @Test
    void aMatchFromBeforeTheFirstBlockIsKeptForItsRequestAlone() {
        assertThat(RUBY.eval("""
                def capturing(text) = (text =~ /(.+)/; $reader = -> { $1 })
                capturing("mine").call
                """)).isEqualTo("mine");
        assertThat(RUBY.eval("$reader.call.inspect")).isEqualTo("nil");
    }

    @Test
    void eachTaskKeepsTheMatchThatItStartedWithAndChangesNoOthers() {
        assertThat(RUBY.eval("""
                gate, found = Queue.new, Queue.new
                %w[a b].each { |name| name =~ /(.)/; task { gate.pop; seen = $1; "x" =~ /(.)/; found << seen } }
                "c" =~ /(.)/
                gate << 1 << 2
                [found.pop, found.pop, $1].sort.join
                """)).isEqualTo("abc");
    }

    @Test
    void aJRubyThatKeepsMatchesInAnotherWayIsRefused() throws IOException {
        byte[] changed = ClassFile.of()
                .transformClass(
                        ClassFile.of().parse(FramePatch.original()),
                        ClassTransform.dropping(member -> member instanceof MethodModel method
                                && method.methodName().equalsString("getBackRef")));
        assertThatThrownBy(() -> FramePatch.patch(changed)).hasMessageContaining("cannot keep requests apart on JRuby");
    }
}
