package d2o.ruby.runtime;

import d2o.ruby.isolation.FramePatch;
import java.util.List;
import java.util.stream.Stream;

/** The bundled JRuby as a program of its own, which differs from any other only in where its gems are. */
public final class JRubyProgram {
    private JRubyProgram() {}

    /** Takes the arguments of {@code ruby}. Ends the process if the program fails or calls {@code exit}. */
    public static void run(List<String> arguments) {
        FramePatch.install();
        org.jruby.main.Main.main(
                Stream.concat(Stream.of("-I", Interpreter.OWN_RUBY, "-r", "d2o/command"), arguments.stream())
                        .toArray(String[]::new));
    }
}
