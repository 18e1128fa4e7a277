package d2o.ruby.stock;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(SharedServer.class)
record ChildProcessTest(Sandbox ruby) {
    private static final String RELEASE = "File.write($fifo, \"hi\\n\")";

    @BeforeEach
    void prepareAChildThatWaitsForALine() {
        ruby.eval("""
                require "open3"
                $fifo = fifo
                $child = "read line < #{$fifo}; echo $line; exit 3"
                $quiet = "read line < #{$fifo}; exit 3"
                """);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '~', textBlock = """
            [`#{$child}`, $?.exitstatus]                                          ; ["hi\\n", 3]
            [system($quiet), $?.exitstatus]                                       ; [false, 3]
            [Kernel.system({ "A" => "b" }, "sh", "-c", $quiet), $?.exitstatus]    ; [false, 3]
            [IO.popen($child, &:gets), $?.exitstatus]                             ; ["hi\\n", 3]
            [IO.popen(["sh", "-c", $quiet]).close, $?.exitstatus]                 ; [nil, 3]
            [IO.popen($quiet, "w").close_write, $?.exitstatus]                    ; [nil, 3]
            [spawn($quiet).then { Process.wait(_1) == _1 }, $?.exitstatus]        ; [true, 3]
            [Process.waitpid2(spawn($quiet))[1].exitstatus, $?.exitstatus]        ; [3, 3]
            IO.popen($child) { [IO.copy_stream(_1, copy = scratch("copy")), File.read(copy)] } ; [3, "hi\\n"]
            Process::Status.wait(spawn($quiet)).exitstatus                        ; 3
            Process.detach(spawn($quiet)).value.exitstatus                        ; 3
            Open3.capture2($child).then { [_1, _2.exitstatus] }                   ; ["hi\\n", 3]
            Open3.capture3($child).then { [_1, _2, _3.exitstatus] }               ; ["hi\\n", "", 3]
            Open3.popen3($child) { |_, out, _, child| [out.read, child.value.exitstatus] } ; ["hi\\n", 3]
            """)
    void aWaitForAChildParks(String call, String expected) {
        assertThat(WaitingRequest.in(ruby, call).endedBy(RELEASE)).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"`#{$child}`", "system($quiet)", "IO.popen($child, &:read)", "Process.wait(spawn($quiet))"})
    void aTimeoutEndsTheWait(String call) {
        assertThat(ruby.eval("failure { Timeout.timeout(0.5) { %s } }", call)).startsWith("Timeout::Error");
        ruby.eval(RELEASE);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '~', textBlock = """
            `ls /proc/self/fd`                                                              ; 0 1 2 3
            IO.popen(["ls", "/proc/self/fd", { err: %i[child out] }], encoding: "UTF-8", &:read) ; 0 1 2 3
            Open3.capture3("ls /proc/self/fd").first                                        ; 0 1 2 3
            IO.pipe { |r, w| system("ls /proc/self/fd", out: w, 7 => r) && w.close || r.read } ; 0 1 2 3 7
            """)
    void aChildInheritsNoneOfTheServersDescriptors(String listing, String expected) {
        assertThat(ruby.eval(listing)).isEqualToNormalizingWhitespace(expected);
    }

    @Test
    void waitsTakeNoThreadOfOffload() {
        WaitingRequest child = WaitingRequest.in(ruby, "system($quiet)");
        assertThat(child.endedBy("H2O.offload { " + RELEASE + " }")).isEqualTo("false");
    }

    @Test
    void aTwoWayPipeCarriesMoreThanItsBuffers() {
        assertThat(ruby.eval("""
                        IO.popen("cat", "r+") do |cat|
                          task { cat.write("a" * 3_000_000); cat.close_write }
                          [cat.read.size, cat.pid.positive?]
                        end << $?.success?
                        """)).isEqualTo("[3000000, true, true]");
    }

    @Test
    void failuresAreReportedAsInAnyRuby() {
        assertThat(ruby.eval("[system('true'), system('/no/such/program'), $?.exitstatus]"))
                .isEqualTo("[true, nil, 127]");
        assertThat(ruby.eval("failure { system('false', exception: true) }"))
                .isEqualTo("RuntimeError: Command failed with exit 1: false");
        assertThat(ruby.eval("failure { system('/no/such/program', exception: true) }"))
                .startsWith("Errno::ENOENT");
        assertThat(ruby.eval("failure { `/no/such/program` }")).startsWith("Errno::ENOENT");
        assertThat(ruby.eval("failure { Process.wait(Process.pid) }")).startsWith("Errno::ECHILD");
        assertThat(ruby.eval("failure { Object.new.system('true') }")).contains("private method");
    }

    @Test
    void optionsReachTheChildAndArgumentsStayText() {
        assertThat(ruby.eval("out = scratch('out'); system('echo', '$HOME; *', out: out); File.read(out)"))
                .isEqualTo("$HOME; *\n");
        assertThat(ruby.eval("IO.popen({ 'A' => 'b' }, 'echo $A >&2', err: %i[child out], &:read)"))
                .isEqualTo("b\n");
    }

    @Test
    void theStatusOfAChildStaysWithItsRequest() {
        ruby.eval("system('false')");
        assertThat(ruby.eval("$?.inspect")).isEqualTo("nil");
    }
}
