package d2o.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.yaml.ConfigFile;
import d2o.server.Features;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class ConfigErrorTest {
    /** Each case of the file is "=== title", a config, "--- gives", and the whole message. */
    static Stream<Arguments> cases() throws IOException {
        try (InputStream in = ConfigErrorTest.class.getResourceAsStream("/config/errors.txt")) {
            return Arrays.stream(new String(in.readAllBytes(), UTF_8).split("(?m)^=== "))
                    .skip(1)
                    .map(text -> {
                        String[] parts = text.split("\n", 2)[1].split("--- gives\n");
                        return Arguments.argumentSet(
                                text.lines().findFirst().orElseThrow(), parts[0], parts[1].strip());
                    });
        }
    }

    @ParameterizedTest
    @MethodSource("cases")
    void showsThePlaceTheValueAndTheWayOut(String yaml, String message) {
        assertThatThrownBy(() -> ConfigFile.parse("t.conf", yaml, Features.ALL))
                .isInstanceOf(ConfigError.class)
                .hasMessage(message);
    }

    @Test
    void showsWhereAFileWasIncluded(@TempDir Path folder) throws IOException {
        Path inner = Files.writeString(folder.resolve("inner.conf"), "paths: {}\nstrict-match: maybe\n");
        Path hosts = Files.writeString(folder.resolve("hosts.conf"), "a: !file " + inner);
        assertThatThrownBy(() -> ConfigFile.parse("t.conf", "\nhosts: !file " + hosts, Features.ALL))
                .hasMessage("""
                        %s:2:15: strict-match: expected one of ON, OFF, got "maybe"
                            2 | strict-match: maybe
                              |               ^^^^^
                          included from %s:1
                          included from t.conf:2""", inner, hosts);
    }
}
