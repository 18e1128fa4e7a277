package d2o.testing;

import java.nio.file.Path;
import java.util.Map;

/** Rails 7.2 and Rack 3, which {@code test/fetch-rails} downloads at their first use. */
public final class Rails {
    public static final Path RACKUP = Launcher.HOME.resolve("conf/examples/rails/config.ru");

    private Rails() {}

    public static String loadPath() {
        return Programs.run(Launcher.HOME + "/test/fetch-rails", Launcher.HOME + "/target/rails")
                .orFail()
                .strip();
    }

    /** What a server needs to run the example. Debian has nio4r's extension only in C. */
    public static Map<String, String> environment() {
        return Map.of("RUBYLIB", loadPath(), "GEM_PATH", "", "NIO4R_PURE", "true", "SECRET_KEY_BASE", "for tests");
    }
}
