package d2o.ruby.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import org.junit.jupiter.api.Test;

class JsonOptionsTest {
    @Test
    void generateTakesTheOptionsOfH2o() {
        try (var ruby = new Sandbox()) {
            assertThat(ruby.eval("JSON.generate({ 'a' => [1] }, pretty_print: true)"))
                    .isEqualTo("{\n  \"a\": [\n    1\n  ]\n}");
            assertThat(ruby.eval("JSON.stringify([1], pretty_print: true, indent_with: 4)"))
                    .isEqualTo("[\n    1\n]");
            assertThat(ruby.eval("JSON.generate([1], pretty_print: false, indent_with: 4) + JSON.generate(a: 1)"))
                    .isEqualTo("[1]{\"a\":1}");
        }
    }

    @Test
    void takesBinaryStringsThatHoldUtf8() {
        try (var ruby = new Sandbox()) {
            assertThat(ruby.eval("""
                def text = "w6k=".unpack1("m")
                [JSON.generate([text, {text => [text]}]), text.to_json, [text].to_json, {a: text}.to_json, JSON.dump([text]),
                 JSON.pretty_generate([text]).delete(" \\n")].join(" ")
                """)).isEqualTo("[\"é\",{\"é\":[\"é\"]}] \"é\" [\"é\"] {\"a\":\"é\"} [\"é\"] [\"é\"]");
            assertThat(ruby.eval("['w6k=', '/w=='].map { _1.unpack1('m') }.to_json rescue $!.class"))
                    .isEqualTo("JSON::GeneratorError");
            assertThat(ruby.eval("list = ['w6k='.unpack1('m')]; (list << list).to_json rescue $!.class"))
                    .isEqualTo("JSON::NestingError");
        }
    }
}
