package d2o.testing;

import java.nio.file.Path;

/** A gem that defines {@code GREETING}, and has an executable, {@code greet}, that prints it. */
public final class GreetingGem {
    private GreetingGem() {}

    /** Builds it with the system's Ruby, and returns the file. */
    public static Path build(Scratch folder, String version) {
        folder.write("greeting/lib/greeting.rb", "GREETING = 'hello from %s'".formatted(version));
        folder.write("greeting/bin/greet", "require 'greeting'; puts \"#{GREETING} on #{RUBY_ENGINE}\"");
        Path source = folder.write("greeting/greeting.gemspec", """
                Gem::Specification.new("greeting", "%s") do |gem|
                  gem.summary = "Greets"
                  gem.authors = ["A test"]
                  gem.files = ["lib/greeting.rb"]
                  gem.executables = ["greet"]
                end
                """.formatted(version))
                .getParent();
        Programs.run(new ProcessBuilder("gem", "build", "greeting.gemspec").directory(source.toFile()))
                .orFail();
        return source.resolve("greeting-%s.gem".formatted(version));
    }
}
