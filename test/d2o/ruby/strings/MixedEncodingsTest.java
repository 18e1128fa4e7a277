package d2o.ruby.strings;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Scratch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Scripts that are written for mruby, whose Strings are bytes. */
class MixedEncodingsTest {
    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final Sandbox SANDBOX = new Sandbox("", "/rack: {rack.app: " + FOLDER.write("config.ru", """
            run ->(_) { [200, {}, [[("é" + "é".b rescue $!.class), "é" == "é".b, { "é" => 1 }["é".b]].inspect]] }
            """) + "}");

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            "Grüße, #{name}"                                 => Grüße, Zoë
            "#{name} grüßt #{name}"                          => Zoë grüßt Zoë
            "é" + name + "é"                                 => éZoëé
            name + "é"                                       => Zoëé
            (+"é" << name << "é").then { [_1, _1.size] }.join => éZoëé5
            (+"é" << name[0, 3] << name[3..] << "é")         => éZoëé
            ["é", name].join("ü")                            => éüZoë
            format("é %s, %s", name, "ü")                    => é Zoë, ü
            name.sub("ë", "è") + name.gsub("o", "ö")         => ZoèZöë
            "é N".sub("N", name) + "éN".gsub(/N/) { name }   => é ZoëéZoë
            name.gsub(/[ëé]/, "e") + "#{name}\\xFF".b[/Zoë/] => ZoeZoë
            "à Zoë"[/#{name}/]                               => Zoë
            "à Zoë!".split(name).join + name.split("ë").join => à !Zo
            [name.include?("ë"), name.end_with?("ë"), "à Zoë".index(name)].join => truetrue2
            [name == "Zoë", "Zoë".eql?(name), name == "Zoé", name <=> "Zoë"].join => truetruefalse0
            (case name when "Zoë" then "found" end)          => found
            Hash["Zoë", 1][name] + Hash[name, 2]["Zoë"]      => 3
            ["Zoë", name].uniq.size                          => 1
            """)
    void aScriptMixesDecodedTextWithItsLiterals(String expression, String expected) {
        assertThat(SANDBOX.eval("""
                ["Zo%%C3%%AB".b.gsub(/%%(..)/) { $1.hex.chr }, ["5a6fc3ab"].pack("H*"), "Wm/Dqw==".unpack("m").first]
                  .map { |name| (%s).to_s.b }.uniq.join(" or ")""", expression)).isEqualTo(expected);
    }

    @Test
    void escapesAreDecodedInsideText() {
        assertThat(SANDBOX.eval("""
                "à Zo%sC3%1$sAB".gsub(/%1$s(..)/) { [$1].pack("H2") }""", "%")).isEqualTo("à Zoë");
    }

    @Test
    void theLinesOfARequestBodyAndTheChunksOfAResponseMixWithText() {
        SANDBOX.serve("""
                lambda do |env|
                  out = +"« "
                  env["rack.input"].each { |line| out << line.sub("é", "è") }
                  H2O.next.call(env)[2].each { |chunk| out << "é#{chunk}"[0, 1] }
                  [200, {}, [out]]
                end""");
        assertThat(SANDBOX.get(HTTP1, "", "--data-binary", "café").body()).startsWith("« cafèé");
    }

    @Test
    void compiledCodeMixesThemToo() {
        assertThat(SANDBOX.eval("""
                def greet(name) = "é#{name}" == "éë".b
                Array.new(5000) { greet("ë".b) }.uniq""")).isEqualTo("[true]");
    }

    @Test
    void librariesAndOtherEncodingsKeepRubysRules() {
        assertThat(SANDBOX.eval("""
                require "%s"
                [(Joiner.join("é", "é".b) rescue $!.class), Joiner.same?("é", "é".b),
                 ("é" + "é".encode("ISO-8859-1") rescue $!.class)]""", FOLDER.write("gems/joiner/joiner.rb", """
                module Joiner
                  def self.join(one, other) = one + other
                  def self.same?(one, other) = one == other
                end
                """)))
                .isEqualTo("[Encoding::CompatibilityError, false, Encoding::CompatibilityError]");
    }

    @Test
    void aRackAppKeepsRubysRules() {
        assertThat(SANDBOX.server().get(HTTP1, "/rack").body()).isEqualTo("[Encoding::CompatibilityError, false, nil]");
    }
}
