package d2o.ruby.stock;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(SharedServer.class)
record LockTest(Sandbox ruby) {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            $it = Queue.new                   | $it.pop                      | $it << :done
            $it = SizedQueue.new(1) << 1      | $it << 2; :done              | $it.pop
            $it = Queue.new; $t = Thread.new { $it.pop } | $t.value          | $it << :done
            $it = Queue.new                   | Timeout.timeout(100) { $it.pop } | $it << :done
            $it = ConditionVariable.new; $m = Mutex.new | $m.synchronize { $it.wait($m) }; :done | $it.signal
            """)
    void aWaitForAnotherFiberParks(String setUp, String wait, String release) {
        ruby.eval(setUp);
        assertThat(WaitingRequest.in(ruby, wait).endedBy(release)).isEqualTo("done");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "$mutex.synchronize { yield }",
                "$monitor.synchronize { yield }",
                "File.open($path, 'a') { |file| file.flock(File::LOCK_EX); yield }"
            })
    void aLockThatAnotherRequestHoldsParks(String locked) {
        ruby.eval("""
                require "monitor"
                $mutex, $monitor, $path, $gate, $order = Mutex.new, Monitor.new, scratch("lock"), Queue.new, []
                def locked = %s
                """, locked);
        WaitingRequest holder = WaitingRequest.in(ruby, "locked { $order << $gate.pop }");
        WaitingRequest next = WaitingRequest.in(ruby, "locked { $order << :second }");
        assertThat(ruby.eval("failure { Timeout.timeout(0.01) { locked { $order << :late } } }"))
                .startsWith("Timeout::Error");
        assertThat(next.endedBy("$gate << :first")).isEqualTo("[:first, :second]");
        holder.value();
    }

    @Test
    void aFileLockThatMustNotWaitDoesNot() {
        assertThat(ruby.eval("""
                        path = scratch("lock")
                        Array.new(2) { File.open(path, "a") }.map { _1.flock(File::LOCK_EX | File::LOCK_NB) }
                        """)).isEqualTo("[0, false]");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            File.read($fifo)                                     | File.write($fifo, "a")
            File.open($fifo, encoding: "UTF-8", &:read)          | open($fifo, "w") { _1 << "a" }
            IO.copy_stream($fifo, $copy) && File.read($copy)     | File.binwrite($fifo, "a")
            """)
    void openingAFifoParks(String wait, String release) {
        ruby.eval("$fifo, $copy = fifo, scratch('copy')");
        assertThat(WaitingRequest.in(ruby, wait).endedBy(release)).isEqualTo("a");
    }

    @Test
    void copyingFromASocketParksAndKeepsWhatWasBuffered() {
        ruby.eval("$near, $far = UNIXSocket.pair; $far << \"line\\nab\"; $near.gets; $copy = scratch('copy')");
        assertThat(WaitingRequest.in(ruby, "[IO.copy_stream($near, $copy, 3), File.read($copy), $near.read].join(' ')")
                        .endedBy("($far << 'cd').close"))
                .isEqualTo("3 abc d");
    }

    /** Opening a FIFO from Java blocks in the kernel, so this file would hold a loop that ran it. */
    private void writeLibraryThatBlocks(String constant) {
        ruby.eval("""
                $fifo = fifo
                $library = scratch("library") + ".rb"
                File.write($library, "%s = java.nio.file.Files.read_string(java.nio.file.Path.of($fifo))")
                """, constant);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            A | require $library; A
            B | Kernel.require $library; B
            C | Object.autoload(:C, $library); C
            D | Mutex.new.synchronize { require $library }; D
            E | File.write($library + "x.rb", "require_relative '#{File.basename($library)}'"); load($library + "x.rb"); E
            F | Enumerator.new { require $library; _1 << F }.next
            """)
    void aFirstRequireLeavesTheLoop(String constant, String use) {
        writeLibraryThatBlocks(constant);
        assertThat(WaitingRequest.in(ruby, use).endedBy("File.write($fifo, 'loaded')"))
                .isEqualTo("loaded");
    }

    @Test
    void twoRequestsShareOneAutoload() {
        writeLibraryThatBlocks("Contested");
        ruby.eval("Object.autoload(:Contested, $library)");
        WaitingRequest first = WaitingRequest.in(ruby, "Contested");
        WaitingRequest second = WaitingRequest.in(ruby, "Contested");
        assertThat(first.endedBy("File.write($fifo, 'loaded')")).isEqualTo("loaded");
        assertThat(second.value()).isEqualTo("loaded");
    }

    @Test
    void aRequiredFileIsStillOnItsCallersFiber() {
        assertThat(ruby.eval("""
                        library = scratch("library") + ".rb"
                        File.write(library, "sleep 0; task { $gate << 1 }; $seen = [Thread.current[:mine], $gate.pop, [2].each.next]")
                        $gate = Queue.new
                        Thread.current[:mine] = 0
                        [require(library), require(library), $seen]
                        """)).isEqualTo("[true, false, [0, 1, 2]]");
    }

    @Test
    void aMissingLibraryIsALoadError() {
        assertThat(ruby.eval("begin; require 'no/such/library'; rescue LoadError => e; e.path; end"))
                .isEqualTo("no/such/library");
    }

    @ParameterizedTest
    @ValueSource(strings = {"require 'socket'", "JSON.generate([1])", "Digest::MD5.hexdigest('')"})
    void neitherALoadedLibraryNorABuiltInOneIsAWait(String use) {
        assertThat(ruby.eval("""
                        turns = 0
                        stop = false
                        task { (turns += 1; sleep 0) until stop }
                        before = turns
                        %s
                        stop = true
                        turns - before
                        """, use)).isEqualTo("0");
    }
}
